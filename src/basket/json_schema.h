// The declared keys as a JSON Schema (draft 7), for the YAML language server.
//
// It describes a basket as it is written, before expansion: any value may be an expression, one
// item may stand for a list, and keys may have dashes. It must accept whatever muster does.
#pragma once

#include "basket/schema.h"

namespace muster {

Value json_schema(const Key& root);

}  // namespace muster
