#pragma once

#include "backend/lower/emitter.h"

namespace backend {

/// Puts a function's arguments into its parameters.
void receiveParameters(Emitter &e);

/// Leaves a function: with its results, or with the news that the thread has exited.
void emitReturn(Emitter &e, bool hasExited);

} // namespace backend
