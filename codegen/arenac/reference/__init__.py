"""What each operator computes, in numpy. A module here registers its operators with `compute`."""

from arenac.reference.evaluation import Values, compute, evaluate
from arenac.reference.samples import sample_inputs
from arenac.support.resources import modules_of

modules_of(__name__)

__all__ = ["Values", "compute", "evaluate", "sample_inputs"]
