#include "devlib/devlib.h"
