/* An SDL program on EGL and OpenGL ES. */
#include "window.h"

#include <SDL2/SDL.h>

int main(void)
{
    current_api = GLES;
    SDL_SetHint(SDL_HINT_VIDEO_X11_FORCE_EGL, "1");
    if (SDL_Init(SDL_INIT_VIDEO) != 0)
        die(STATUS_ERROR, SDL_GetError());
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_PROFILE_MASK, SDL_GL_CONTEXT_PROFILE_ES);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_MAJOR_VERSION, 3);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_MINOR_VERSION, 1);
    SDL_GL_SetAttribute(SDL_GL_RED_SIZE, 8);
    SDL_Window *window = SDL_CreateWindow("gpusync", 0, 0, 64, 48, SDL_WINDOW_OPENGL);
    SDL_GLContext context = window ? SDL_GL_CreateContext(window) : NULL;
    if (!context)
        die(STATUS_ERROR, SDL_GetError());
    for (GLuint frame = 0; frame < 2; frame++) {
        draw_frame(frame, 64, 48);
        SDL_GL_SwapWindow(window);
    }
    SDL_GL_DeleteContext(context);
    SDL_DestroyWindow(window);
    SDL_Quit();
    return STATUS_RIGHT;
}
