"""Train the example digit classifier and write its models and samples beside this script."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tensorflow.lite.tools import flatbuffer_utils

HERE = Path(__file__).resolve().parent
SEED = 0
EPOCHS = 30
CALIBRATION_IMAGES = 200


def build_model(batch_size: int | None) -> keras.Model:
    """Return the untrained network."""
    image = keras.Input((8, 8, 1), batch_size=batch_size, name="image")
    x = keras.layers.Conv2D(16, 3, padding="same", activation="relu", name="conv")(image)
    x = keras.layers.DepthwiseConv2D(3, padding="same", activation="relu", name="dw")(x)
    x = keras.layers.Conv2D(32, 1, activation="relu", name="pw")(x)
    x = keras.layers.MaxPool2D(2, name="pool")(x)
    x = keras.layers.Flatten(name="flat")(x)
    x = keras.layers.Dense(10, name="fc")(x)
    return keras.Model(image, keras.layers.Softmax(name="digit")(x), name="digits")


def float_converter(trained: keras.Model) -> tf.lite.TFLiteConverter:
    """Return a converter that leaves the trained network in float32."""
    # With a fixed batch size, Flatten becomes a RESHAPE whose shape is a constant.
    model = build_model(batch_size=1)
    model.set_weights(trained.get_weights())
    return tf.lite.TFLiteConverter.from_keras_model(model)


def convert(trained: keras.Model, calibration: NDArray[np.float32]) -> bytes:
    """Return the trained network as a full-int8 .tflite file."""
    converter = float_converter(trained)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([image[np.newaxis]] for image in calibration)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = tf.int8
    converter.inference_output_type = tf.int8
    return name_input_and_output(converter.convert())


def name_input_and_output(flatbuffer: bytes) -> bytes:
    """Replace the converter's generated names, such as "StatefulPartitionedCall:0", with "image" and "digit"."""
    model = flatbuffer_utils.read_model_from_bytearray(bytearray(flatbuffer))
    graph, signature = model.subgraphs[0], model.signatureDefs[0]
    graph.tensors[graph.inputs[0]].name = signature.inputs[0].name = "image"
    graph.tensors[graph.outputs[0]].name = signature.outputs[0].name = "digit"
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def quantise(interpreter: tf.lite.Interpreter, images: NDArray[np.float32]) -> NDArray[np.int8]:
    """Map real-valued images to the model's int8 input."""
    scale, zero_point = interpreter.get_input_details()[0]["quantization"]
    return np.clip(np.round(images / scale) + zero_point, -128, 127).astype(np.int8)


def predict(interpreter: tf.lite.Interpreter, image: NDArray[np.int8]) -> int:
    """Return the digit that scores highest for one quantised image."""
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image[np.newaxis])
    interpreter.invoke()
    return int(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).argmax())


def main() -> None:
    """Train, convert, write the files and print the held-out accuracy."""
    keras.utils.set_random_seed(SEED)
    tf.config.experimental.enable_op_determinism()

    data = load_digits()
    images = (data.images[..., np.newaxis] / 16).astype(np.float32)
    train_x, test_x, train_y, test_y = train_test_split(
        images, data.target, test_size=0.2, stratify=data.target, random_state=SEED
    )

    model = build_model(batch_size=None)
    model.compile(optimizer=keras.optimizers.Adam(3e-3), loss="sparse_categorical_crossentropy")
    model.fit(train_x, train_y, batch_size=32, epochs=EPOCHS, verbose=0)
    flatbuffer = convert(model, train_x)
    (HERE / "digits.tflite").write_bytes(flatbuffer)
    (HERE / "digits_float.tflite").write_bytes(name_input_and_output(float_converter(model).convert()))
    np.savez_compressed(HERE / "calibration.npz", image=train_x[:CALIBRATION_IMAGES])
    np.savez_compressed(HERE / "held_out.npz", image=test_x, labels=test_y.astype(np.uint8))

    interpreter = tf.lite.Interpreter(
        model_content=flatbuffer, experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    quantised = quantise(interpreter, test_x)
    np.save(HERE / "samples.npy", np.stack([quantised[test_y == digit][0] for digit in range(10)]))

    correct = sum(predict(interpreter, image) == label for image, label in zip(quantised, test_y, strict=True))
    print(f"int8 held-out accuracy: {correct}/{len(test_y)} = {correct / len(test_y):.1%}")


if __name__ == "__main__":
    main()
