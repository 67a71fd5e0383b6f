// AWS's conventions. No request here leaves the process.

#include "aws/credentials.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/fakes.h"

namespace muster::aws {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Conventions : public testing::Test {
 protected:
  Config& configure(Environment::Variables variables, const std::string& profile = "") {
    variables.emplace("HOME", scratch.path());
    config.emplace(Environment(std::move(variables)), profile);
    source.emplace(*config, transport, clock, [this](const Strings& command) {
      commands.push_back(join(command, " "));
      return document("exported", 1h);
    });
    return *config;
  }

  std::string key(Environment::Variables variables, const std::string& profile = "") {
    configure(std::move(variables), profile);
    return source->get().key;
  }

  std::string document(const std::string& name, Duration life) {
    return fmt::format(
        R"({{"AccessKeyId": "{}", "SecretAccessKey": "s", "Token": "t", "Expiration": "{}"}})",
        name, format_time(clock.now() + life));
  }

  const Environment::Variables keys = {{"AWS_ACCESS_KEY_ID", "environment"},
                                       {"AWS_SECRET_ACCESS_KEY", "s"},
                                       {"AWS_PROFILE", "work"}};
  Scratch scratch;
  FakeTransport transport;
  FakeClock clock;
  Strings commands;
  std::optional<Config> config;
  std::optional<CredentialSource> source;
};

TEST_F(Conventions, KeysInTheEnvironmentLoseOnlyToAProfileThatIsNamedOutright) {
  write_file(
      ".aws/credentials",
      "\xEF\xBB\xBF[default]\r\naws_access_key_id = usual\r\naws_secret_access_key = s\r\n\r\n"
      "[work] ; a comment\nAWS_ACCESS_KEY_ID=work\naws_secret_access_key=s\n");
  EXPECT_EQ(key({}), "usual");
  EXPECT_EQ(key({{"AWS_PROFILE", "work"}}), "work");
  EXPECT_EQ(key(keys), "environment");
  EXPECT_EQ(key(keys, "work"), "work");
  EXPECT_THAT(error_from([&] { key(keys, "wrok"); }), HasSubstr("no AWS profile `wrok`"));
}

TEST_F(Conventions, LongProfileNamesAndTokensSurvive) {
  const std::string stem(80, 'p');
  write_file(".aws/config",
             fmt::format("[profile {0}1]\naws_access_key_id = one\naws_secret_access_key = "
                         "s\naws_session_token = {1}\n"
                         "[profile {0}2]\naws_access_key_id = two\naws_secret_access_key = s\n",
                         stem, std::string(2000, 't')));
  EXPECT_EQ(key({}, stem + "1"), "one");
  EXPECT_EQ(source->get().token.size(), 2000U);
}

TEST_F(Conventions, RolesAndSsoAreLeftToTheAwsProgram) {
  write_file(".aws/config", "[profile chain]\nrole_arn = arn\nsource_profile = default\n");
  write_file(".aws/credentials",
             "[chain]\naws_access_key_id = not-these\naws_secret_access_key = s\n");
  EXPECT_EQ(key({}, "chain"), "exported");
  EXPECT_THAT(commands,
              ElementsAre("aws configure export-credentials --format process --profile=chain"));
}

TEST_F(Conventions, AnInstanceRoleIsReadWithASessionToken) {
  transport.script = {
      {200, {}, "session"}, {200, {}, "web\n"}, {200, {}, document("instance", 1h)}};
  EXPECT_EQ(key({}), "instance");
  EXPECT_EQ(transport.requests[0].method, "PUT");
  EXPECT_THAT(transport.requests[2].url(), testing::EndsWith("/security-credentials/web"));
  EXPECT_EQ(transport.requests[2].headers["x-aws-ec2-metadata-token"], "session");
}

TEST_F(Conventions, TheMetadataServiceCanBeSwitchedOff) {
  EXPECT_THAT(error_from([&] {
                key({{"AWS_EC2_METADATA_DISABLED", "true"}});
              }),
              HasSubstr("no AWS credentials"));
  EXPECT_TRUE(transport.requests.empty());
}

TEST_F(Conventions, AContainersTokenIsNotSentInTheClearToAStranger) {
  EXPECT_THAT(error_from([&] {
                key({{"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1.example.test/"}});
              }),
              HasSubstr("neither https nor local"));
  EXPECT_TRUE(transport.requests.empty());
}

TEST_F(Conventions, CredentialsAreRefreshedBeforeTheyExpire) {
  transport.script = {{200, {}, document("first", 1h)}, {500}, {200, {}, document("second", 3h)}};
  EXPECT_EQ(key({{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/role"}}), "first");
  clock.sleep(54min);
  EXPECT_EQ(source->get().key, "first");
  EXPECT_EQ(transport.requests.size(), 1U);
  clock.sleep(2min);
  EXPECT_EQ(source->get().key, "first");  // the refresh failed, and they still work
  clock.sleep(1min);
  EXPECT_EQ(source->get().key, "second");
}

TEST_F(Conventions, EndpointsOfEachPartition) {
  const auto where = [&](const char* service, const char* region) {
    const Endpoint endpoint = configure({}).endpoint(model_of(service), region);
    return endpoint.origin + " " + endpoint.signing_region;
  };
  EXPECT_EQ(where("elbv2", "eu-west-1"),
            "https://elasticloadbalancing.eu-west-1.amazonaws.com eu-west-1");
  EXPECT_EQ(where("sts", "cn-north-1"), "https://sts.cn-north-1.amazonaws.com.cn cn-north-1");
  EXPECT_EQ(where("iam", "eu-west-1"), "https://iam.amazonaws.com us-east-1");
  EXPECT_EQ(where("iam", "us-gov-east-1"), "https://iam.us-gov.amazonaws.com us-gov-west-1");
  EXPECT_EQ(where("iam", "cn-northwest-1"), "https://iam.cn-north-1.amazonaws.com.cn cn-north-1");
  EXPECT_EQ(where("route53", "us-gov-east-1"),
            "https://route53.us-gov.amazonaws.com us-gov-west-1");
  EXPECT_EQ(where("route53", "cn-north-1"), "https://route53.amazonaws.com.cn cn-northwest-1");
}

TEST_F(Conventions, ConfiguredEndpointsInTheirOrder) {
  write_file(".aws/config",
             "[default]\nregion = eu-west-2\nendpoint_url = http://profile\nservices = mine\n"
             "[services mine]\nauto_scaling =\n  endpoint_url = http://section/\n[profile "
             "broken]\nservices = gone\n");
  const auto origin = [&](const char* service, Environment::Variables variables) {
    return configure(std::move(variables)).endpoint(model_of(service), "us-east-1").origin;
  };
  EXPECT_EQ(origin("ec2", {}), "http://profile");
  EXPECT_EQ(origin("autoscaling", {}), "http://section");
  EXPECT_EQ(origin("autoscaling", {{"AWS_ENDPOINT_URL", "http://all"}}), "http://all");
  EXPECT_EQ(origin("route53", {{"AWS_ENDPOINT_URL", "http://all"},
                               {"AWS_ENDPOINT_URL_ROUTE_53", "http://one:1"}}),
            "http://one:1");
  EXPECT_EQ(origin("ec2", {{"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true"}}),
            "https://ec2.us-east-1.amazonaws.com");
  EXPECT_THAT(error_from([&] {
                origin("ec2", {{"AWS_PROFILE", "broken"}});
              }),
              HasSubstr("[services gone]"));
  EXPECT_EQ(configure({}).region(), "eu-west-2");
  EXPECT_EQ(configure({{"AWS_DEFAULT_REGION", "a"}, {"AWS_REGION", "b"}}).region(), "b");
}

}  // namespace
}  // namespace muster::aws
