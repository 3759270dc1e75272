"""A graph that ends in TFLite_Detection_PostProcess."""

from tflite_writer import Tensor


def detection(net, kind="float32", stores_shapes=True, classes=None, **options):
    """Scores have ties, unless `classes` is given: LiteRT puts a box's equal classes in any order."""
    levels = 2**22 if classes else 64
    anchors, classes = net.pick(1, 7, 60, 300), classes or net.pick(1, 3, 12)
    options = {
        "max_detections": net.pick(1, 5, 20),
        "max_classes_per_detection": 1,
        "detections_per_class": net.pick(1, 3, 100),
        "use_regular_nms": net.pick(True, False),
        "nms_score_threshold": net.pick(1e-8, 0.5, 0.95),
        "nms_iou_threshold": net.pick(0.1, 0.3, 0.6),
        "num_classes": classes,
        **dict(zip(("y_scale", "x_scale", "h_scale", "w_scale"), (10.0, 9.0, 5.0, 4.0), strict=True)),
    } | options

    def table(reals, scale, zero_point, constant=False):
        if kind == "float32":
            return net.holding(Tensor(reals.shape, kind), reals.astype(kind), constant)
        zero_point -= 128 * (kind == "int8")
        return net.holding(
            Tensor(reals.shape, kind, scale, zero_point), (reals / scale + zero_point).astype(kind), constant
        )

    inputs = [
        table(net.rng.uniform(-3, 3, (1, anchors, 4)), 0.03, 120),
        table(net.rng.integers(0, levels, (1, anchors, classes + net.pick(0, 1))) / levels, 1 / 256, 0),
        table(net.rng.uniform(0.2, 0.7, (anchors, 4)), 0.004, 0, constant=True),
    ]
    places = options["max_detections"] * options["max_classes_per_detection"]
    shapes = [(1, places, 4), (1, places), (1, places), (1,)] if stores_shapes else [()] * 4
    outputs = [Tensor(shape, "float32") for shape in shapes]
    return net.node("CUSTOM", inputs, outputs, custom="TFLite_Detection_PostProcess", **options)
