"""The search above the stages: picks an order, kernels and stages, so that the plan fits and suits the objective."""

from arenac.plan.search.choose import Point, Search, flash_bytes

__all__ = ["Point", "Search", "flash_bytes"]
