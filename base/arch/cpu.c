#include "base/arch/cpu.h"

bool cpu_avoids_avx2;
