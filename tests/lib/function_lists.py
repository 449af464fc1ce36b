"""Works out the lists in docs/opengl.md and docs/opencl.md. Run it to update them."""

import re
import sys
import textwrap
import xml.etree.ElementTree as ET
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REGISTRY = Path("/usr/share/khronos-api")
MARK = "<!-- tests/lib/function_lists.py writes the rest of this file. -->\n"


def load_functions():
    sys.path.insert(0, str(ROOT / "proto/api/generator"))
    import descriptions
    import khronos

    registry = khronos.read_all(REGISTRY, Path("/usr/include"))
    descriptions.apply_all(registry, sorted((ROOT / "proto/api").glob("*.api")))
    return registry.functions


def commands(element, action="require"):
    return {command.get("name") for command in element.findall(f"{action}/command")}


def version_commands(root, api, action="require"):
    features = root.findall(f"feature[@api='{api}']")
    return set().union(*(commands(feature, action) for feature in features))


def egl_sections(header):
    """The functions under each version or extension in one of EGL's headers."""
    text = Path("/usr/include/EGL", header).read_text(encoding="utf-8")
    sections = re.findall(r"^#ifndef (EGL_\w+)\n(.*?)^#endif /\* \1 \*/", text, re.M | re.S)
    return {name: set(re.findall(r"EGLAPIENTRY (egl\w+)", body)) for name, body in sections}


def versions():
    gl, glx = (ET.parse(REGISTRY / name).getroot() for name in ("gl.xml", "glx.xml"))
    everything = version_commands(gl, "gl")
    restored = commands(gl.find("feature[@name='GL_VERSION_4_3']"))
    compatibility = version_commands(gl, "gl", "remove") - restored
    for part in gl.findall("feature/require[@profile='compatibility']"):
        compatibility |= {command.get("name") for command in part.findall("command")} - restored
    return {
        "OpenGL 4.6, core profile": everything - compatibility,
        "OpenGL 4.6, compatibility profile": everything,
        "OpenGL ES 3.2": version_commands(gl, "gles2"),
        "EGL 1.5": set().union(*egl_sections("egl.h").values()),
        "GLX 1.4": version_commands(glx, "glx"),
    }


def extensions():
    found = egl_sections("eglext.h")
    for name in ("gl.xml", "glx.xml"):
        for extension in ET.parse(REGISTRY / name).findall("extensions/extension"):
            found[extension.get("name")] = commands(extension)
    return {name: names for name, names in sorted(found.items()) if names}


def table(supported, groups):
    yield from ["", "| Version | Functions | Not supported |", "|---|---|---|"]
    for version, names in groups.items():
        missing = ", ".join(f"`{name}`" for name in sorted(names - supported))
        yield f"| {version} | {len(names)} | {missing or 'none'} |"


def paragraph(introduction, names):
    return ["", introduction, "", *textwrap.wrap(", ".join(names) + ".", 100)]


def opengl_lists(supported):
    yield from table(supported, versions())
    whole = [name for name, names in extensions().items() if names <= supported]
    yield from paragraph("Every function of these extensions is supported:", whole)


def cl_functions(*headers):
    text = "".join(Path("/usr/include/CL", name).read_text(encoding="utf-8") for name in headers)
    return set(re.findall(r"CL_API_CALL\s+(cl\w+)\s*\(", text))


def opencl_lists(supported):
    yield from table(supported, {"OpenCL 1.0 to 3.0": cl_functions("cl.h")})
    others = [name for name in supported if re.fullmatch(r"cl\w+[A-Z]{3}", name)]
    yield from paragraph("Only these functions of extensions are supported:", sorted(others))


LISTS = {"opengl": opengl_lists, "opencl": opencl_lists}


def document(api):
    return ROOT / f"docs/{api}.md"


def current_text(api):
    supported = {name for name, f in load_functions().items() if "unsupported" not in f.tags}
    head = document(api).read_text(encoding="utf-8").partition(MARK)[0]
    return head + MARK + "\n".join([*LISTS[api](supported), ""])


if __name__ == "__main__":
    for name in LISTS:
        document(name).write_text(current_text(name), encoding="utf-8")
