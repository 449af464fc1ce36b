#pragma once

#define GPUSYNC_VERSION "0.1.0"
