"""Stand-ins for a copy of CMSIS-NN of a given version."""

import arenac


def kernels(model, board, **options):
    return [layer["kernel"] for layer in arenac.analyze(model, board, **options)["layers"]]


def fake_copy(folder, revision, functions):
    (folder / "Include").mkdir(parents=True)
    (folder / "Source" / "All").mkdir(parents=True)
    (folder / "Include" / "arm_nnfunctions.h").write_text(f"/* $Revision:  V.{revision} */")
    for function in functions:
        (folder / "Source" / "All" / f"{function}.c").write_text(f"void {function}(int a,\n int b)\n{{\n}}\n")
    return folder
