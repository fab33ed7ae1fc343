// The places near which an e-mail or IP address can be.
#pragma once

#include <vector>

#include "characters.h"

namespace prep {

// The twin of `find` in prep/steps/pii/signs.py, which states the rule.
std::vector<size_t> FindAddressSigns(const Characters& characters, Text text);

}  // namespace prep
