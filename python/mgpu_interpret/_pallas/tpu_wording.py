def for_tpu(r):
    return r
