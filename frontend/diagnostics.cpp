#include "frontend/source.h"
