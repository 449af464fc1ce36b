"""Two dispatches with no barrier, through PyOpenGL. Needs PYOPENGL_PLATFORM=egl."""

from OpenGL import EGL, GL
from OpenGL.GL import shaders

SOURCE = """#version 430
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Count { uint n; };
void main() { n++; }
"""

display = EGL.eglGetDisplay(EGL.EGL_DEFAULT_DISPLAY)
EGL.eglInitialize(display, None, None)
EGL.eglBindAPI(EGL.EGL_OPENGL_API)
context = EGL.eglCreateContext(display, EGL.EGLConfig(), EGL.EGL_NO_CONTEXT, None)
EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, context)
GL.glUseProgram(shaders.compileProgram(shaders.compileShader(SOURCE, GL.GL_COMPUTE_SHADER)))
GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, GL.glGenBuffers(1))
GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, 4, bytes(4), GL.GL_DYNAMIC_COPY)
GL.glDispatchCompute(1, 1, 1)  # the write
GL.glDispatchCompute(1, 1, 1)  # the fault
