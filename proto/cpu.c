#include "proto/cpu.h"

bool cpu_avoids_avx2;
