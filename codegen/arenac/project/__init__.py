"""All that changes the user's disk: the output folder, arenac.yaml, reports and CubeMX projects."""
