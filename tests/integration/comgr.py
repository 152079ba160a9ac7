"""The calls of AMD's code object manager by which the HIP runtime opens a bundle."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64
from pathlib import Path
from typing import Any

DATA_EXECUTABLE, DATA_FATBIN = 0x8, 0x10
NODE_STRING, NODE_MAP, NODE_LIST = 1, 2, 3
Visitor = ctypes.CFUNCTYPE(c_int, c_uint64, c_uint64, ctypes.c_void_p)


class Query(ctypes.Structure):
    _fields_ = [("isa", c_char_p), ("size", c_size_t), ("offset", c_uint64)]


class Comgr:
    def __init__(self, rocm: Path) -> None:
        self._library = ctypes.CDLL(str(rocm / "lib/libamd_comgr.so"))

    def find(self, bundle: bytes, isa: str) -> bytes:
        """The entry that a device with this ISA name would load, or no bytes."""
        query = Query(isa.encode())
        self._call("lookup_code_object", self._data(DATA_FATBIN, bundle), byref(query), c_size_t(1))
        return bundle[query.offset : query.offset + query.size]

    def metadata(self, code_object: bytes) -> Any:
        """As dictionaries, lists and strings."""
        root = c_uint64()
        self._call("get_data_metadata", self._data(DATA_EXECUTABLE, code_object), byref(root))
        return self._value(root)

    def _call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._library, f"amd_comgr_{name}")(*arguments):
            raise RuntimeError(f"amd_comgr_{name} gave status {status}")

    def _data(self, kind: int, contents: bytes) -> c_uint64:
        data = c_uint64()
        self._call("create_data", kind, byref(data))
        self._call("set_data", data, c_size_t(len(contents)), contents)
        return data

    def _value(self, node: c_uint64) -> Any:
        kind, size = c_int(), c_size_t()
        self._call("get_metadata_kind", node, byref(kind))
        if kind.value == NODE_STRING:
            self._call("get_metadata_string", node, byref(size), None)
            text = ctypes.create_string_buffer(size.value)
            self._call("get_metadata_string", node, byref(size), text)
            return text.value.decode()
        if kind.value == NODE_LIST:
            self._call("get_metadata_list_size", node, byref(size))
            items = [c_uint64() for _ in range(size.value)]
            for index, item in enumerate(items):
                self._call("index_list_metadata", node, c_size_t(index), byref(item))
            return [self._value(item) for item in items]
        entries = {}

        def visit(key: int, value: int, _: object) -> int:
            entries[self._value(c_uint64(key))] = self._value(c_uint64(value))
            return 0

        self._call("iterate_map_metadata", node, Visitor(visit), None)
        return entries
