"""Writes convolution.tflite, with seeded weights. Run it with the repository's tests/helpers on PYTHONPATH."""

from pathlib import Path

from nets import Net

net = Net(seed=0)
net.save(Path(__file__).with_name("convolution.tflite"), net.conv(net.input(1, 112, 112, 64), 64))
