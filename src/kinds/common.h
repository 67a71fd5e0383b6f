// Keys and readings that many kinds share.
#pragma once

#include "base/cidr.h"
#include "kinds/scope.h"

namespace muster {

/// A kind's entry: its name, the keys that every entry has, and `own`.
Key entry_key(std::string kind, std::string doc, const Keys& own);
Key name_key(std::string doc);
Key tags_key(std::string doc);
Key region_key(std::string doc);

/// A reference, with `more` keys. A bare text is a name.
Key reference_key(std::string name, std::string doc, const Keys& more = {});

/// An IPv4 block. A mistake is reported.
std::optional<Cidr> read_block(Scope& scope, const Element& given);

/// "arn:<partition>:<rest>".
std::string arn(const Scope& scope, std::string_view rest);

}  // namespace muster
