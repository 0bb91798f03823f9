// The CANN backend: hands each call to the toolkit's opc, or to aoe to tune. It knows no operator,
// and passes on any call that has a key.
#pragma once

#include "backend/backend.h"

Backend *cann_open(const BackendOptions *options, Error *error);
// Whether the vendor's tool never compiles this type statically.
bool cann_skips_type(const char *type);
