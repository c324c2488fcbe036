#include "dockerfile/syntax.h"

#include <gtest/gtest.h>

#include "dockerfile/expansion.h"
#include "dockerfile/file_mode.h"
#include "dockerfile/pattern.h"
#include "support/error_text.h"

namespace redoubt::dockerfile {
namespace {

// LINE KEYWORD flags|arguments|NAME=content, for each instruction.
std::string outline(std::string_view text) {
  const Dockerfile file = parse(text);
  Strings lines;
  for (const Instruction& one : file.instructions) {
    lines.push_back(
        concat(one.line, " ", one.keyword, " ", join(one.flags, " "), "|", one.arguments()));
    for (const Heredoc& heredoc : one.heredocs)
      lines.back() += concat("|", heredoc.name, heredoc.expands ? "=" : ":", heredoc.text());
  }
  if (file.fault) lines.push_back(concat(file.fault->line, " ", file.fault->message));
  return join(lines, "; ");
}

TEST(DockerfileSyntax, LinesAreJoinedAsBuildKitJoinsThem) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"  from a\n\n  # b\n\trun\tc # d  ", "1 FROM |a; 4 RUN |c # d"},
      {"RUN a\\\nb \\  \n  # c \\\n\n  d\nCMD e", "1 RUN |ab   d; 6 CMD |e"},
      {"RU\\\nN a", "1 RUN |a"},
      {"RUN a\\\\\nRUN b \\", "1 RUN |a\\\\; 2 RUN |b"},
      {"# a \\\nRUN b", "2 RUN |b"},
      {"# Escape = `\nRUN a `\n b\\\nRUN c", "2 RUN |a  b\\; 4 RUN |c"},
      {"# a\n# escape=`\nRUN a`\n", "3 RUN |a`"},
      {"# other=1\n# escape=`\nRUN a`\n", "3 RUN |a`"},
      {"# escape=`\n# escape=`\n", "2 the escape directive comes twice"},
      {"FROM\u00a0a", "1 this line has a no-break space, as web pages do"},
      {"# escape=x\n", "1 the escape character must be \\ or `"},
      {"COPY --a=\"b c\" --d -- --e f", "1 COPY --a=\"b c\" --d|--e f"},
      {"FROM a\nRUN b\n && c\n",
       "1 FROM |a; 2 RUN |b; 3 this is not an instruction of a Dockerfile"}};
  for (const auto& [text, expected] : kCases) EXPECT_EQ(outline(text), expected) << text;
}

TEST(DockerfileSyntax, HeredocsAreFoundOnlyWhereTheyOpen) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"RUN <<E\n# a\\\n\n E\nE\nCMD b", "1 RUN |<<E|E=# a\\\n\n E\n; 6 CMD |b"},
      {"COPY <<-'A' <<\"B\" /\n\t\ta\n\tA\n\tb\nB", "1 COPY |<<-'A' <<\"B\" /|A:a\n|B:\tb\n"},
      {"RUN cat << E >f\na\nE", "1 RUN |cat << E >f|E=a\n"},
      {"RUN a 3<<E\nE", "1 RUN |a 3<<E|E="},
      {"ONBUILD RUN <<E\na\nE", "1 ONBUILD |RUN <<E|E=a\n"},
      {"RUN echo '<<E' \" <<E\" <<<E $((1 << 2)) a<<E",
       "1 RUN |echo '<<E' \" <<E\" <<<E $((1 << 2)) a<<E"},
      {"RUN [\"a\", \" <<E \"]\nCMD <<E", "1 RUN |[\"a\", \" <<E \"]; 2 CMD |<<E"},
      {"FROM a\nRUN <<E\nb", "1 FROM |a; 2 this heredoc never ends"}};
  for (const auto& [text, expected] : kCases) EXPECT_EQ(outline(text), expected) << text;
}

TEST(DockerfileExpansion, EachModifierGivesWhatTheShellWould) {
  const Variables variables = {{"s", "foobarbaz"}, {"e", ""}, {"q", "'$s'"}, {"p", "a/b.tar.gz"}};
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"$s-${s}_$none$", "foobarbaz-foobarbaz_$"},
      {R"(\$s '$s' "$s \$ \" \n" a\ b)", R"($s $s foobarbaz $ " \n a b)"},
      {"$q", "'$s'"},
      {"$1a$$b", "ab"},
      {"${e:-a}${e-b}${none-c}${s:-d}", "acfoobarbaz"},
      {"${e:+a}${e+b}${none+c}${s:+d}", "bd"},
      {"${none:-${e:-\"a}\"}}${e?}", "a}"},
      {"${s#f*b} ${s##f*b} ${s%b*} ${s%%b*} ${s#x} ${s%*}",
       "arbaz az foobar foo foobarbaz foobarbaz"},
      {"${s/ba/fo} ${s//ba/fo} ${s/o*b/}", "fooforbaz fooforfoz faz"},
      {R"(${p##*/} ${p%.*} ${p/\//-} ${p#?} ${p#\?})",
       "b.tar.gz a/b.tar a-b.tar.gz /b.tar.gz a/b.tar.gz"}};
  for (const auto& [text, expected] : kCases)
    EXPECT_EQ(Expander('\\').word(text, variables).value_or("failed"), expected) << text;
  EXPECT_EQ(Expander('`').word("a\\b`$s", variables).value_or(""), "a\\b$s");
  EXPECT_EQ(Expander('`').heredoc(R"('$e' "\$s")", variables).value_or(""), R"('' "$s")");
  for (const char* text : {"${", "${s", "${}", "${s:-a", "${s:1}", "${s/a}", "'a", "\"a", "${e:?}"})
    EXPECT_FALSE(Expander('\\').word(text, variables)) << text;
}

TEST(Dockerignore, TheLastPatternThatCoversAPathDecides) {
  struct Case {
    const char* rules;
    const char* ignored;
    const char* kept;
  };
  constexpr Case kCases[] = {
      {"*/temp*", "a/temporary.txt a/temp/b", "temp a/b/temp"},
      {"temp?\n# a\n #b", "tempa tempé/c #b", "temp tempab a"},
      {"**/*.go", "a.go a/b/c.go a.go/b", "ago a/go"},
      {"a/**/b", "a/b a/x/y/b", "a/xb b"},
      {"a/**", "a/b a/b/c", "a ab"},
      {" /a/./b/../c/ \n.\n../d", "a/c a/c/d", "a a/b d"},
      {"*.md\n!README*.md\nREADME-secret.md", "a.md README-secret.md", "README.md a/b.md"},
      {"*\n! src/keep", "a .b src src/other", "src/keep src/keep/a"},
      {"[a-c]x\n[^a]y\n\\*z", "bx by *z", "dx ay az"}};
  for (const auto& [text, ignored, kept] : kCases) {
    const IgnoreRules rules = IgnoreRules::parse(text).value();
    for (const std::string& path : split(ignored, ' '))
      EXPECT_TRUE(rules.ignores(path)) << text << path;
    for (const std::string& path : split(kept, ' '))
      EXPECT_FALSE(rules.ignores(path)) << text << path;
  }
  const IgnoreRules rules = IgnoreRules::parse("*\n!a/*/c").value();
  EXPECT_TRUE(rules.may_keep_beneath("a") && rules.may_keep_beneath("a/b"));
  EXPECT_FALSE(rules.may_keep_beneath("b") || rules.may_keep_beneath("a/b/d"));
  EXPECT_TRUE(error_text(IgnoreRules::parse("a\n\n[b")).starts_with("3: "));
  EXPECT_TRUE(error_text(IgnoreRules::parse("!")).starts_with("1: "));
}

TEST(DockerfileMode, BothNotationsApply) {
  EXPECT_EQ(changed_mode("4755", 0600, false), 04755);
  EXPECT_EQ(changed_mode("+x", 0644, false), 0755);
  EXPECT_EQ(changed_mode("u=rwX,go=rX", 0666, false), 0644);
  EXPECT_EQ(changed_mode("u=rwX,go=rX", 0600, true), 0755);
  EXPECT_EQ(changed_mode("g=u-w,o-r,u+s", 0704, false), 04750);
  for (const char* text : {"", "8", "17777", "u", "u+q", "rw"})
    EXPECT_FALSE(changed_mode(text, 0, false));
}

}  // namespace
}  // namespace redoubt::dockerfile
