"""Runs probes on a GPU, through nothing but NVIDIA's driver."""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np

COMPUTE_CAPABILITY = (75, 76)
MAP_BYTES = 128


def write_module(probe):
    cluster = f".reqnctapercluster {probe.cluster}" if probe.cluster > 1 else ""
    return f"""
.version 8.7
.target sm_90a
.address_size 64
.visible .entry probe(.param .u64 input, .param .u64 output, .param .u64 map) {cluster} {{
.shared .align 1024 .b8 smem[{probe.smem}];
.reg .b64 IN, OUT, MAP; .reg .b32 SMEM;
ld.param.u64 IN, [input]; ld.param.u64 OUT, [output]; ld.param.u64 MAP, [map]; mov.u32 SMEM, smem;
{probe.text}
ret;
}}"""


def address_of(array):
    return c_void_p(array.ctypes.data)


class Gpu:
    def __init__(self):
        try:
            self.driver = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise SystemExit(f"error: recording needs NVIDIA's driver: {error}") from None
        self.call("cuInit", 0)
        name, context, numbers = ctypes.create_string_buffer(256), c_void_p(), []
        self.call("cuDeviceGetName", name, len(name), 0)
        self.name = name.value.decode()
        for attribute in COMPUTE_CAPABILITY:
            number = ctypes.c_int()
            self.call("cuDeviceGetAttribute", byref(number), attribute, 0)
            numbers.append(number.value)
        if numbers != [9, 0]:
            raise SystemExit(f"error: the probes are for sm_90a, which {self.name} does not run")
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, function, *arguments):
        if status := getattr(self.driver, function)(*arguments):
            name = ctypes.c_char_p()
            self.driver.cuGetErrorName(status, byref(name))
            raise RuntimeError(f"{function} gave {name.value.decode()}")

    def upload(self, array):
        """Nothing is freed, so no SM can have cached an older tensor map at the same address."""
        address, array = c_uint64(), np.ascontiguousarray(array)
        self.call("cuMemAlloc_v2", byref(address), c_size_t(array.nbytes + 256))
        self.call("cuMemcpyHtoD_v2", address, address_of(array), c_size_t(array.nbytes))
        return address

    def encode(self, tensor_map, base):
        room = np.zeros(2 * MAP_BYTES, np.uint8)
        encoded = room[-room.ctypes.data % MAP_BYTES :][:MAP_BYTES]
        given = tensor_map.list_arguments(base)
        arguments = [address_of(a) if isinstance(a, np.ndarray) else a for a in given]
        self.call(tensor_map.encoder, address_of(encoded), *arguments)
        return self.upload(encoded)

    def run(self, probe):
        module, kernel = c_void_p(), c_void_p()
        self.call("cuModuleLoadData", byref(module), write_module(probe).encode())
        self.call("cuModuleGetFunction", byref(kernel), module, b"probe")
        source, target, tensor_map = self.upload(probe.input), self.upload(probe.output), c_uint64()
        if probe.map:
            tensor_map = self.encode(probe.map, target if probe.map.is_of_output else source)
        parameters = (c_void_p * 3)(*map(ctypes.addressof, (source, target, tensor_map)))
        shape = (probe.blocks, 1, 1, probe.threads, 1, 1)
        self.call("cuLaunchKernel", kernel, *shape, 0, None, parameters, None)
        self.call("cuCtxSynchronize")
        result = np.empty(probe.output.shape, probe.output.dtype)
        self.call("cuMemcpyDtoH_v2", address_of(result), target, c_size_t(result.nbytes))
        self.call("cuModuleUnload", module)
        return result
