// The Cloud that is AWS: it reads the type descriptions and does what they say.
#pragma once

#include "drivers/type.h"

namespace muster {

class AwsCloud final : public Cloud {
 public:
  /// `home` is any region of the partition, for the services that have none.
  AwsCloud(aws::Client& client, Clock& clock, std::string home)
      : client_(client), clock_(clock), home_(std::move(home)) {}

  const TypeRules& rules(std::string_view type) const override { return resource_type(type).rules; }
  Objects look(const Survey& survey) override;
  Objects poll(const Marks& owner, const Objects& objects) override;
  std::string batch_key(const Write& write) const override;
  std::vector<Outcome> write(const Marks& owner, std::span<const Write> writes) override;

  /// The cloud names of all objects of a family, whoever's they are.
  Strings names_in_use(const Family& family) const;

  Api api(const std::string& region = "", const Marks& owner = {}) const {
    return {client_, clock_, region.empty() ? home_ : region, owner};
  }

 private:
  aws::Client& client_;
  Clock& clock_;
  std::string home_;
};

}  // namespace muster
