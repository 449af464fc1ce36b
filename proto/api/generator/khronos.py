"""Reads signatures and constants from Khronos's XML registries and C headers."""

from __future__ import annotations

import re
import xml.etree.ElementTree as ET
from pathlib import Path

from model import Function, Param, Registry

BASE_TYPES = {
    "void": "void GLvoid",
    "char": "char GLchar GLcharARB",
    "i8": "GLbyte int8_t",
    "u8": "GLubyte GLboolean uint8_t",
    "i16": "GLshort int16_t",
    "u16": "GLushort GLhalfNV uint16_t",
    "i32": "int GLint GLsizei GLfixed GLclampx int32_t cl_int cl_GLint EGLint Bool Status",
    "u32": "unsigned GLuint GLenum GLbitfield GLhandleARB uint32_t cl_uint cl_GLuint cl_GLenum",
    "i64": "long GLint64 GLint64EXT GLintptr GLintptrARB GLsizeiptr GLsizeiptrARB GLvdpauSurfaceNV"
    " int64_t intptr_t cl_long khronos_ssize_t khronos_stime_nanoseconds_t",
    "u64": "ulong GLuint64 GLuint64EXT uint64_t size_t cl_ulong khronos_uint64_t"
    " khronos_utime_nanoseconds_t Font Pixmap Window Colormap GLXDrawable GLXPixmap GLXWindow"
    " GLXPbuffer GLXPbufferSGIX GLXContextID EGLNativeWindowType EGLNativePixmapType",
    "f32": "float GLfloat GLclampf",
    "f64": "double GLdouble GLclampd",
    "pointer": "GLsync GLeglImageOES GLeglClientBufferEXT GLDEBUGPROC GLDEBUGPROCAMD"
    " GLDEBUGPROCARB GLDEBUGPROCKHR GLVULKANPROCNV GLXContext GLXFBConfig GLXFBConfigSGIX"
    " EGLNativeDisplayType __GLXextFuncPtr __eglMustCastToProperFunctionPointerType"
    " cl_context cl_event",
}
TYPES = {name: base for base, names in BASE_TYPES.items() for name in names.split()}


class UnknownType(Exception):
    """A value whose size we do not know. Its function gets no wrapper of its own."""


def parse_declaration(text: str, types: dict[str, str]) -> Param:
    """Parses one C declaration, such as `const GLuint *ids`."""
    if callback := re.search(r"\(\s*\w*\s*\*\s*(\w+)\s*\)", text):
        return Param(callback[1], "callback", "void", "opaque")
    stars = text.count("*") + text.count("[")
    text = re.sub(r"\[.*?\]|\b(const|struct)\b", " ", text)
    text = re.sub(r"unsigned\s+(int|char)\b", "unsigned", re.sub(r"unsigned\s+long", "ulong", text))
    *_, declared, name = re.findall(r"\w+", text)
    if stars == 0 and declared not in types:
        raise UnknownType(declared)
    element = "pointer" if stars > 1 else types.get(declared, "void")
    return Param(name, declared, element, "unknown" if stars else "value")


def parse_prototype(result: str, name: str, params: str, types: dict[str, str]) -> Function:
    top_level = re.findall(r"(?:[^,()]|\([^()]*\))+", params)
    return Function(
        name,
        next(api for api in ("glX", "gl", "egl", "cl") if name.startswith(api)).lower(),
        parse_declaration(f"{result} result", types),
        [parse_declaration(text, types) for text in top_level if text.strip() != "void"],
    )


def read_xml_param(element: ET.Element) -> Param:
    text = "".join(element.itertext())
    param = parse_declaration(text, TYPES)
    if kind := element.get("class"):
        param.object = "gl_" + kind.replace(" ", "_")
    if param.declared in ("GLenum", "GLbitfield"):
        param.bits = param.declared == "GLbitfield"
        param.group = element.get("group") or ("" if param.bits else "gl")
    length = element.get("len", "")
    if param.passing == "unknown" and re.fullmatch(r"\w+(\*\d+)?", length):
        param.passing, param.count = "in" if "const" in text else "out", length
    return param


def read_xml(registry: Registry, path: Path, api: str) -> None:
    root = ET.parse(path).getroot()
    versioned = {
        item.get("name")
        for feature in root.findall("feature")
        if feature.get("api") in ("gl", "gles2", "glx")
        for item in feature.findall("require/*")
    }
    for enum in sorted(root.findall("enums/enum"), key=lambda e: e.get("name") not in versioned):
        if re.fullmatch(r"-?(0x[0-9A-Fa-f]+|\d+)", value := enum.attrib["value"]):
            groups = [group for group in enum.get("group", "").split(",") if group]
            is_plain = "_BIT" not in enum.attrib["name"]
            registry.add_constant(enum.attrib["name"], int(value, 0), groups + [api] * is_plain)
    for command in root.findall("commands/command"):
        try:
            result, *params = [read_xml_param(e) for e in command if e.tag in ("proto", "param")]
        except UnknownType:
            continue
        function = Function(result.name, api, result, params)
        result.name = "result"
        if (alias := command.find("alias")) is not None:
            function.alias = alias.attrib["name"]
        if function.name not in versioned:
            function.tags.add("unsupported")
        registry.functions[function.name] = function


def read_header_constants(registry: Registry, text: str, api: str) -> None:
    """OpenCL's headers name the type of each run of constants in the comment above it.

    A plain type such as cl_uint is no group: its values are also counts and indices.
    """
    groups: list[str] = []
    lines = r"^/\*([^\n]*)\*/$|^#define\s+((?:CL|EGL)_\w+)\s+\(?(-?\w+)(?: << (\d+))?\)?\s*$"
    for comment, name, number, shift in re.findall(lines, text, re.M):
        if comment:
            types = [name for name in re.findall(r"cl_\w+", comment) if name not in TYPES]
            groups = ["cl_error"] if "error codes" in comment.lower() else types
        elif re.fullmatch(r"-?(0x[0-9A-Fa-f]+|\d+)", number):
            value = int(number, 0) << int(shift or 0)
            is_plain = value >= 0x900 and not shift
            registry.add_constant(name, value, groups + [api] * is_plain)


def read_headers(registry: Registry, core: Path, extensions: list[Path], api: str) -> None:
    types = dict(TYPES)
    bitfields = {"cl_bitfield"}
    for path in [core, *extensions]:
        text = path.read_text(encoding="utf-8")
        read_header_constants(registry, text, api)
        text = re.sub(r"/\*.*?\*/|//[^\n]*|^#[^\n]*", " ", text, flags=re.S | re.M)
        text = re.sub(r"\bCL_(API|EXT)_(PREFIX|SUFFIX)\w+", " ", text)
        for base, star, name in re.findall(r"typedef\s+([\w\s]+?)\s*(\*?)\s*(\w+)\s*;", text):
            base = base.split()[0]
            if star or base in types:
                types.setdefault(name, "pointer" if star else types[base])
            if base in bitfields:
                bitfields.add(name)
        prototype = r"(?:CL_API_ENTRY|EGLAPI)\s([\w\s*]+?)(?:CL_API_CALL|EGLAPIENTRY)\s+(\w+)\s*"
        for result, name, params in re.findall(prototype + r"\(([^;]*)\)\s*;", text):
            try:
                function = parse_prototype(result, name, params, types)
            except UnknownType:
                continue
            for param in [function.result, *function.params]:
                param.bits = param.declared in bitfields
                param.group = "egl" if param.declared == "EGLenum" else param.declared
            if path != core:
                function.tags.add("unsupported")
            registry.functions.setdefault(name, function)
    registry.types |= types


def read_all(registry_directory: Path, include_directory: Path) -> Registry:
    registry = Registry()
    read_xml(registry, registry_directory / "gl.xml", "gl")
    read_xml(registry, registry_directory / "glx.xml", "glx")
    egl, cl = include_directory / "EGL", include_directory / "CL"
    read_headers(registry, egl / "egl.h", [egl / "eglext.h"], "egl")
    read_headers(registry, cl / "cl.h", [cl / "cl_gl.h", cl / "cl_egl.h", cl / "cl_ext.h"], "cl")
    return registry
