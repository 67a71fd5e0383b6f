// What baskets evaluate to. What they are refused for is in tests/files.

#include <gmock/gmock.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "basket/basket.h"
#include "support/fakes.h"

namespace muster {
namespace {

using testing::HasSubstr;

class Language : public testing::Test {
 protected:
  /// The outputs as JSON, or the diagnostics.
  static std::string outputs(const std::string& text, const Strings& words = {}) {
    write_file("basket.yaml", text);
    Inputs inputs(std::string("basket.yaml"));
    Diagnostics diagnostics;
    Arguments arguments;
    for (const std::string& word : words) arguments.push_back(parse_argument(word, diagnostics));
    const Grammar grammar{{keys::text("appname", "")},
                          {keys::object("things", "", {keys::text("name", "")})}};
    const Context context{"dev", "eu-west-1", "aws", "111122223333", "APP-DEV-2030010100-AB"};
    const Basket basket =
        load_basket(inputs, arguments, context, grammar, Depth::everything, diagnostics);
    return diagnostics.failed() ? diagnostics.render(false) : to_json(basket.outputs);
  }

  static std::string value(const std::string& expression) {
    const std::string json = outputs(
        head + "values: {ami: {eu-west-1: {22: old, 24: new}}}\noutputs:\n  v: >-\n    ${{ " +
        expression + " }}\n");
    return json.starts_with(R"({"v":)") ? json.substr(5, json.size() - 6) : json;
  }

  static inline const std::string head = "appname: app\nthings: [{name: t}]\n";

 private:
  Scratch scratch_;
};

TEST_F(Language, Operators) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1 + 2 * 3 - 4", "3"},
      {"(1 + 2) * 3", "9"},
      {"7 / 2", "3"},
      {"7.0 / 2", "3.5"},
      {"7 % 4", "3"},
      {"-2 - -3", "1"},
      {"'a' + 'b'", R"("ab")"},
      {"[1] + [2]", "[1,2]"},
      {"2 >= 2 && 1 < 2", "true"},
      {"'a' > 'b' || !true", "false"},
      {"1 == 1.0", "true"},
      {"[1, 2] != [1, 2]", "false"},
      {"false ? 1 : true ? 2 : 3", "2"},
      {"false && 1 / 0 == 1", "false"},
      {"null ?? 5", "5"},
      {"values.ami.nowhere.x ?? 'none'", R"("none")"},
      {"[1, 2, 3][-1]", "3"},
      {"{a: {'b c': 1}}.a['b c']", "1"},
      {"values.ami[context.region][24]", R"("new")"},
      {"'${{ kept }}'", R"("${{ kept }}")"},
      {"[context.app, context.env, context.account, context.partition, context.deploy_id]",
       R"(["app","dev","111122223333","aws","APP-DEV-2030010100-AB"])"}};
  for (const auto& [expression, expected] : cases)
    EXPECT_EQ(value(expression), expected) << expression;
}

TEST_F(Language, Functions) {
  write_file("note.txt", "hello");
  write_file("greeting.txt", "${{ who }} in ${{ context.env }}, ${HOME}");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"range(3)", "[0,1,2]"},
      {"range(2, 4)", "[2,3]"},
      {"format('%s-%03d%%', 'vm', 7)", R"("vm-007%")"},
      {"join(split('a,b', ','), '+')", R"("a+b")"},
      {"upper('a') + lower('B')", R"("Ab")"},
      {"[length('né'), length([1]), length({})]", "[2,1,0]"},
      {"[contains([1], 1), contains({a: 1}, 'b'), contains('abc', 'bc')]", "[true,false,true]"},
      {"base64('hi')", R"("aGk=")"},
      {"json({a: [true]})", R"("{\"a\":[true]}")"},
      {"file('note.txt')", R"("hello")"},
      {"template('greeting.txt', {who: 'Ada'})", R"("Ada in dev, ${HOME}")"},
      {"cidr_subnet('10.0.0.0/16', 4, 3)", R"("10.0.48.0/20")"},
      {"[version_at_least('1.10', '1.9'), version_at_least('v2', '2.0.0'), version_at_least('2.0', "
       "'2.0.1')]",
       "[true,true,false]"}};
  for (const auto& [expression, expected] : cases)
    EXPECT_EQ(value(expression), expected) << expression;
}

TEST_F(Language, ParametersTakeTheirDeclaredType) {
  const std::string text = head + R"(parameters:
- {name: n, type: integer, default: 1}
- {name: version, default: 1.10}
- {name: flag, type: boolean, default: Yes}
- {name: items, type: list}
- {name: table, type: map, default: {}}
- {name: subnets, list_of: subnet_id, default: "a, b"}
- {name: optional, required: false}
- {name: blank, default: }
- {name: twice}
- {name: twice, default: "${{ n + 1 }}"}
outputs:
  v: ${{ [n, version, flag, items, table, subnets, optional, blank, twice] }}
)";
  EXPECT_EQ(
      outputs(text, {"n=2", "n=5", "items=x,y", "table={k: 1}"}),
      R"({"v":[5,"1.10",true,["x","y"],{"k":1},[{"subnet_id":"a"},{"subnet_id":"b"}],null,"","6"]})");
}

TEST_F(Language, AParameterIsNeverAnExpression) {
  const std::string declared = head + "parameters: [{name: p}]\n";
  EXPECT_EQ(outputs(declared + "outputs:\n  v: a ${{ p }}\n", {"p=${{ 1 }}"}),
            R"({"v":"a ${{ 1 }}"})");
  EXPECT_EQ(outputs(declared + "outputs:\n  v: a <%= p %>\n", {"p=${{ 1 }}"}),
            R"({"v":"a ${{ 1 }}"})");
}

TEST_F(Language, ScalarsKeepTheirSpelling) {
  EXPECT_EQ(outputs(head + "outputs: {a: 012345678901, b: 1.10, c: 1e3, d: '5', e: 5, f: off}"),
            R"({"a":"012345678901","b":"1.10","c":"1e3","d":"5","e":5,"f":false})");
}

TEST_F(Language, AnchorsAndMergeKeys) {
  EXPECT_EQ(
      outputs(head +
              "values: {x: &x {a: 1, b: 1}, y: &y {b: 2, c: 2}}\noutputs: {<<: [*x, *y], a: 0}"),
      R"({"a":0,"b":1,"c":2})");
}

TEST_F(Language, ModulesNestRepeatAndGiveOutputs) {
  write_file("parts/inner.yaml",
             "parameters: [{name: n, type: integer}]\noutputs: {double: '${{ 2 * n }}'}");
  write_file("parts/outer.yaml",
             "parameters: [{name: n, type: integer, min: 3}]\n"
             "modules: [{name: in, source: inner.yaml, parameters: {n: '${{ n }}'}}]\n"
             "outputs: {result: '${{ modules.in.double }}'}");
  EXPECT_EQ(outputs(head + R"(modules:
- {name: "m${{ each.value }}", for_each: [3, 4], source: parts/outer.yaml, parameters: {n: "${{ each.value }}"}}
outputs: {v: "${{ modules.m3.result + modules.m4.result }}"})"),
            R"({"v":14})");
}

TEST_F(Language, FilesAsPeopleSaveThem) {
  const std::string clean = head + "outputs:\n  v: café\n  w: |\n    two\n    lines\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : replace_all(clean, "é", "\xE9")) utf16 += {c, '\0'};
  for (const std::string& text :
       {"\xEF\xBB\xBF" + clean, replace_all(clean, "\n", "\r\n"), utf16,
        "---\n\n" + clean + "...\n", replace_all(clean, "appname", "AppName")}) {
    EXPECT_EQ(outputs(text), R"({"v":"café","w":"two\nlines\n"})");
  }
}

TEST_F(Language, JsonAsProgramsWriteIt) {
  EXPECT_EQ(
      outputs("{\n\t\"appname\":\"a\",\n\t"
              R"("things":[{"name":"t"}],"outputs":{"v":"\ud83d\ude00 \u00e9 a\/b \\ud83d"}})"),
      R"({"v":"😀 é a/b \\ud83d"})");
  EXPECT_EQ(
      outputs(head +
              "parameters: [{name: n, type: integer, default: 90.0}]\noutputs: {v: '${{ n }}'}"),
      R"({"v":90})");
}

TEST_F(Language, ErbConditions) {
  const std::string text =
      head + R"(parameters: [{name: size, default: small}, {name: flag, default: "false"}]
outputs:
<% if size == "small" %>
  a: 1
<% elsif size == 'medium' %>
  a: 2
<% else %>
  a: 3
<% end %>
<% if size != "small" and not missing %>
  b: <%= size %>
<% end %>
<% if flag %>
  c: any text is true
<% end %>
<% unless $size.nil? || cloud != "AWS" %>
  d: given
<% end %>
)";
  EXPECT_EQ(outputs(text), R"({"a":1,"c":"any text is true"})");
  EXPECT_EQ(outputs(text, {"size=medium"}),
            R"({"a":2,"b":"medium","c":"any text is true","d":"given"})");
  EXPECT_EQ(outputs(replace_all(text, "\n", "\r\n"), {"size=x"}),
            R"({"a":3,"b":"x","c":"any text is true","d":"given"})");
}

TEST_F(Language, ErbPrints) {
  EXPECT_EQ(
      outputs(head + R"(<% $count = 3 %>
<%# a comment %>
parameters:
- {name: name, default: <%= environment == "dev" ? "Little" : "Big" %>}
- {name: zones, list: true, default: "a,b"}
outputs:
  a: <%= name %>-<%= name.upcase %>-<%= name.downcase %>
  b: <%= $count %>
  c: x<%= $unset %>y
  d: x<%= unset %>y
  e: <%= zones %>
  f: "<%= MU::Cloud::AWS.account_number %>"
  g: <%= MU::Cloud::AWS.listRegions(true).first %> <%= MU::Cloud.const_get(cloud).listRegions(true).last %>
  h: <%= myAppName %> <%= $myRegion %> <%= credentials %> <%= $parameters["name"] %> <%= parameter?("name") %>
  <%- if true -%>
  i: <%% kept %>
  <%- end -%>
)"),
      R"({"a":"Little-LITTLE-little","b":3,"c":"xy","d":null,"e":["a","b"],"f":"111122223333","g":"us-east-1 us-west-2",)"
      R"("h":"APP eu-west-1 default Little false","i":"<% kept %>"})");
}

TEST_F(Language, ErbIncludes) {
  write_file("more.inc", "- {name: extra, default: <%= $seen %>}\n");
  write_file("part.yaml", "---\nfirst: <%= extra %>\nsecond:\n  - 2\n");
  write_file("pairs.json", R"([ "a": 1, "b": 2 ])");
  EXPECT_EQ(outputs(head + R"(<% $seen = "later" %>
parameters:
- {name: own, default: 1}
<%= include("more.inc") %>
outputs:
  list:
  -
    <%= include("part.yaml") %>
  pairs:
    <%= include("pairs.json") %>
)"),
            R"({"list":[{"first":"later","second":[2]}],"pairs":[{"a":1},{"b":2}]})");
}

TEST_F(Language, AValueInErbCannotChangeTheStructure) {
  EXPECT_EQ(
      outputs(head + "parameters: [{name: p}]\noutputs:\n  v: <%= p %>\n", {"p=x\n  evil: \"#1"}),
      R"({"v":"x\n  evil: \"#1"})");
}

TEST_F(Language, ABasketReadsNoFileOutsideItsFolder) {
  EXPECT_THAT(value("file('../../../../etc/hostname')"), HasSubstr("is outside"));
  EXPECT_THAT(value("file('/etc/hostname')"), HasSubstr("is outside"));
  ASSERT_EQ(symlink("/etc", "way-out"), 0);
  EXPECT_THAT(value("file('way-out/hostname')"), HasSubstr("is outside"));
}

}  // namespace
}  // namespace muster
