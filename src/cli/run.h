// The whole program, from its command line to its exit status.
#pragma once

namespace muster {

int run(int count, const char* const* words);

}  // namespace muster
