#pragma once

/* For asking what shaders do. It lasts as long as the process, so that each source is compiled
 * once. For one thread. */
struct checker *shared_checker(void);
