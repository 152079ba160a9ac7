#!/usr/bin/env python3
"""The executor for an NVIDIA GPU: run_cuda.py [-O LEVEL] MODULE.ptx JOB_FILE."""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import IO, Any

from cuda_images import Image

JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE, JIT_OPTIMIZATION_LEVEL = 5, 6, 7
MAX_DYNAMIC_SHARED = 8
PARAM_BUFFER, PARAM_BUFFER_SIZE = 1, 2
TRAPS = {710: "a failed assert", 715: "an illegal instruction", 719: "a failed launch"}

driver = ctypes.CDLL("libcuda.so.1")


class TrapError(Exception):
    """The kernel stopped itself. The context is unusable afterwards."""


def call(name: str, *args: Any, log: Any = None) -> None:
    if status := getattr(driver, name)(*args):
        if status in TRAPS:
            raise TrapError(f"trap: {TRAPS[status]}")
        text = c_char_p()
        driver.cuGetErrorName(status, byref(text))
        sys.exit(f"{name}: {text.value!r} {log.value.decode() if log else ''}")


def load(ptx: Path, level: int) -> c_void_p:
    context, module, log = c_void_p(), c_void_p(), ctypes.create_string_buffer(4096)
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxSetCurrent", context)
    keys = (c_int * 3)(JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE, JIT_OPTIMIZATION_LEVEL)
    values = (c_void_p * 3)(ctypes.addressof(log), len(log), level)
    call("cuModuleLoadDataEx", byref(module), ptx.read_bytes(), 3, keys, values, log=log)
    return module


def parameter_pointers(kernel: c_void_p, block: int) -> ctypes.Array[c_void_p]:
    """A cooperative launch takes a pointer to each parameter instead of the whole block."""
    offset, size = c_size_t(), c_size_t()
    pointers: list[int] = []
    while not driver.cuFuncGetParamInfo(
        kernel, c_size_t(len(pointers)), byref(offset), byref(size)
    ):
        pointers.append(block + offset.value)
    return (c_void_p * len(pointers))(*pointers)


def launch(module: c_void_p, spec: dict[str, Any], addresses: list[c_uint64]) -> None:
    kernel, params = c_void_p(), bytearray.fromhex(spec["params"])
    for at, buffer, offset in spec["pointers"]:
        struct.pack_into("<Q", params, at, addresses[buffer].value + offset)
    block, size = ctypes.create_string_buffer(bytes(params)), c_size_t(len(params))
    extra = (c_void_p * 5)(
        PARAM_BUFFER, ctypes.addressof(block), PARAM_BUFFER_SIZE, ctypes.addressof(size), None
    )
    shared = spec["dynamic_shared"]
    call("cuModuleGetFunction", byref(kernel), module, spec["kernel"].encode())
    call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED, shared)
    shape = *spec["grid"], *spec["block"], shared
    if spec.get("cooperative"):
        pointers = parameter_pointers(kernel, ctypes.addressof(block))
        call("cuLaunchCooperativeKernel", kernel, *shape, None, pointers)
    else:
        call("cuLaunchKernel", kernel, *shape, None, None, extra)
    call("cuCtxSynchronize")


def run(module: c_void_p, case: dict[str, Any]) -> None:
    symbols = {buffer: name for name, buffer in case["symbols"].items()}
    contents = [Path(file).read_bytes() for file in case["buffers"]]
    addresses = [c_uint64() for _ in contents]
    images = {spec["buffer"]: Image(call, spec) for spec in case.get("images", [])}
    for i, (address, data) in enumerate(zip(addresses, contents, strict=True)):
        if i in images:
            images[i].upload(data)
            if i in symbols:
                images[i].bind(module, symbols[i])
            else:
                address.value = images[i].handle()
            continue
        if i in symbols:
            call("cuModuleGetGlobal_v2", byref(address), None, module, symbols[i].encode())
        else:
            call("cuMemAlloc_v2", byref(address), c_size_t(len(data)))
        call("cuMemcpyHtoD_v2", address, data, c_size_t(len(data)))
    for spec in case["launches"]:
        launch(module, spec, addresses)
    for i, (address, data) in enumerate(zip(addresses, contents, strict=True)):
        if i in images:
            Path(case["buffers"][i]).write_bytes(images[i].download(len(data)))
            continue
        after = ctypes.create_string_buffer(len(data))
        call("cuMemcpyDtoH_v2", after, address, c_size_t(len(data)))
        Path(case["buffers"][i]).write_bytes(after.raw)
        if i not in symbols:
            call("cuMemFree_v2", address)


@contextmanager
def stdout_to(file: IO[bytes]) -> Iterator[None]:
    """The driver prints a kernel's text through the C library."""
    saved = os.dup(1)
    os.dup2(file.fileno(), 1)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)


def report(module: c_void_p, case: dict[str, Any]) -> dict[str, str]:
    with tempfile.TemporaryFile() as printed:
        try:
            with stdout_to(printed):
                run(module, case)
        except TrapError as trap:
            return {"name": case["name"], "error": str(trap)}
        printed.seek(0)
        return {"name": case["name"], "stdout": printed.read().decode(errors="replace")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-O", dest="level", type=int, default=4)
    parser.add_argument("module", type=Path)
    parser.add_argument("job", type=Path)
    options = parser.parse_args()
    module = load(options.module, options.level)
    for case in json.loads(options.job.read_text()):
        line = report(module, case)
        print(json.dumps(line), flush=True)
        if "error" in line:
            break


if __name__ == "__main__":
    main()
