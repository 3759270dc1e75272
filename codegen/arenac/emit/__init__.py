"""A compilation becomes C, linker and build files, in memory."""

from arenac.emit.project import project_files
from arenac.emit.summary import summary

__all__ = ["project_files", "summary"]
