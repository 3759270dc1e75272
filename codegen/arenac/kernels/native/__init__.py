"""arenac's own kernels. A module here registers those of its operators with families.kernels."""

from arenac.kernels.native.families import Request, kernels
from arenac.support.resources import modules_of

modules_of(__name__)

__all__ = ["Request", "kernels"]
