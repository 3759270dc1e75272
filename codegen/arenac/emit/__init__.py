"""A compilation becomes C, linker and build files, in memory."""

from arenac.emit.project import firmware_files, project_files
from arenac.emit.summary import summary

__all__ = ["firmware_files", "project_files", "summary"]
