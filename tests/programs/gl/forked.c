/* The child of a fork goes on with its parent's context, as softpipe allows. */
#include <sys/wait.h>
#include <unistd.h>

#include "scenes.h"

int main(void)
{
    int status;
    open_profile(CORE);
    GLuint buffer = make_state_buffer();
    glUseProgram(step_program());
    /* This also has libepoxy look the functions up, which it cannot do in the child. */
    glDispatchCompute(GROUPS, 1, 1);
    EXPECT(buffer_word(buffer, 3) == WIDTH + 3);
    pid_t child = fork();
    glDispatchCompute(GROUPS, 1, 1);
    EXPECT(buffer_word(buffer, 3) == 2 * WIDTH + 3);
    EXPECT(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
    return STATUS_RIGHT;
}
