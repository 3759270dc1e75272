"""The real models that most tests use."""

MLPERF_TINY = ["ad01_int8", "kws_ref_model", "pretrainedResnet_quant", "str_ww_ref_model", "vww_96_int8"]
CORE = [
    *MLPERF_TINY,
    *("arm_ds_cnn_s", "case_a", "case_b", "case_d", "hello_world_int8", "micro_speech_quantized", "person_detect"),
    *("silabs_kws_on_off_v3", "str_ww_ref_model_logits", "mobilenet_v2_224"),
]
