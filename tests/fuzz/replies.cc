// Decodes a body as the result, and as the refusal, of one call of each protocol.

#include "aws/protocol.h"
#include "base/json.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace muster;
  static const aws::Model rest_json(
      R"({"metadata": {"protocol": "rest-json"}, "operations": {"Get": {"output": "S"}}, "shapes": {
    "S": {"type": "structure", "members": [{"name": "t", "shape": "timestamp"}, {"name": "b", "shape": "blob"}, {"name": "l", "shape": "L"},
                                           {"name": "h", "shape": "integer", "location": "header"}]},
    "L": {"type": "list", "member": {"shape": "S"}}}})");
  static const std::vector<std::pair<const aws::Model*, const char*>> calls = {
      {&aws::model_of("ec2"), "DescribeInstances"},
      {&aws::model_of("autoscaling"), "DescribeAutoScalingGroups"},
      {&aws::model_of("sqs"), "GetQueueAttributes"},
      {&aws::model_of("route53"), "ListResourceRecordSets"},
      {&rest_json, "Get"}};
  const std::string body(data, size);
  const aws::Response response{200, {{"h", body}}, body};
  for (const auto& [model, name] : calls) {
    require(!aws::decode_refusal(*model, response).code.empty(), "a refusal has a code");
    try {
      to_json(aws::decode_result(*model, model->operation(name), response));
    } catch (const Error&) {
      continue;
    }
  }
  aws::unescape(body);
  return 0;
}
