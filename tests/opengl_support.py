"""Works out from the descriptor tables what docs/opengl.md lists. Run it to update that file."""

import re
import sys
import textwrap
import xml.etree.ElementTree as ET
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DOCUMENT = ROOT / "docs/opengl.md"
REGISTRY = Path("/usr/share/khronos-api")
MARK = "<!-- tests/opengl_support.py writes the rest of this file. -->\n"


def load_functions():
    sys.path.insert(0, str(ROOT / "proto/generator"))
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


def generate():
    supported = {name for name, f in load_functions().items() if "unsupported" not in f.tags}
    lines = ["", "| Version | Functions | Not supported |", "|---|---|---|"]
    for version, names in versions().items():
        missing = ", ".join(f"`{name}`" for name in sorted(names - supported))
        lines.append(f"| {version} | {len(names)} | {missing or 'none'} |")
    whole = ", ".join(name for name, names in extensions().items() if names <= supported)
    lines += ["", "Every function of these extensions is supported:", ""]
    return "\n".join([*lines, *textwrap.wrap(whole + ".", 100), ""])


def current_text():
    return DOCUMENT.read_text(encoding="utf-8").partition(MARK)[0] + MARK + generate()


if __name__ == "__main__":
    DOCUMENT.write_text(current_text(), encoding="utf-8")
