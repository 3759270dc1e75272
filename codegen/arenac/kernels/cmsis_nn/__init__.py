"""One call into Arm's CMSIS-NN for each layer. A module here registers its calls with families.kernel."""

from arenac.kernels.cmsis_nn.families import kernel
from arenac.support.resources import modules_of

modules_of(__name__)

__all__ = ["kernel"]
