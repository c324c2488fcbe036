#include <set>
#include <sstream>

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>

#include "base/path.h"
#include "profiles/registries/registries.h"

namespace redoubt::profiles {
namespace {

using Xml = boost::property_tree::ptree;

constexpr const char* kMavenSettings = ".m2/settings.xml";

Result<Xml> parse_maven_settings(const std::string& text, const std::string& shown) {
  namespace parser = boost::property_tree::xml_parser;
  std::istringstream stream(text);
  Xml document;
  try {
    parser::read_xml(stream, document, parser::no_comments);
  } catch (const parser::xml_parser_error& error) {
    return fail(concat(shown, ":", error.line(), " is not XML, and may name your repository"),
                "correct its syntax");
  }
  return document;
}

const Xml& xml_child(const Xml& parent, const std::string& path) {
  static const Xml kNoChild;
  return parent.get_child(path, kNoChild);
}

std::string xml_text(const Xml& parent, const std::string& path) {
  return std::string(trim(xml_child(parent, path).data()));
}

void copy_xml_children(const Xml& from, Xml& to, const Strings& names) {
  for (const auto& child : from) {
    if (contains(names, child.first)) to.push_back(child);
  }
}

// Maven takes any {...} in a password for one that settings-security.xml unlocks.
bool is_encrypted_by_maven(const std::string& password) {
  const size_t at = password.find('{');
  return at != std::string::npos && (at == 0 || password[at - 1] != '\\') &&
         password.find('}', at) != std::string::npos;
}

class MavenFitter {
 public:
  MavenFitter(Registries& registries, std::string path, const Xml& settings)
      : registries_(registries), path_(std::move(path)), settings_(settings) {}

  std::string text_inside() {
    copy_xml_children(settings_, inside_, {"activeProfiles", "pluginGroups", "offline"});
    for (const auto& [tag, mirror] : xml_child(settings_, "mirrors"))
      inside_.add_child("mirrors.mirror", repository_inside(mirror, {}));
    for (const auto& [tag, profile] : xml_child(settings_, "profiles")) add_profile(profile);
    Strings unused;
    for (const auto& [tag, server] : xml_child(settings_, "servers")) {
      if (!used_ids_.contains(xml_text(server, "id"))) unused.push_back(xml_text(server, "id"));
    }
    if (!unused.empty()) {
      registries_.note_left_out(concat("Maven's login for ", join(unused, ", ")),
                                "one needs a mirror or a profile's repository with its id in " +
                                    registries_.user().shown(path_));
    }
    if (inside_.empty()) return {};
    Xml document;
    document.add_child("settings", inside_);
    std::ostringstream stream;
    boost::property_tree::write_xml(stream, document);
    return stream.str();
  }

 private:
  // Properties stay outside, since passphrases and tokens are kept among them.
  void add_profile(const Xml& profile) {
    const Xml& properties = xml_child(profile, "properties");
    Xml copy;
    copy_xml_children(profile, copy, {"id", "activation"});
    for (const char* list : {"repositories", "pluginRepositories"}) {
      for (const auto& [tag, repository] : xml_child(profile, list))
        copy.add_child(concat(list, ".", tag), repository_inside(repository, properties));
    }
    inside_.add_child("profiles.profile", copy);
    if (!properties.empty()) {
      registries_.note_left_out("a property of Maven's profile " + xml_text(profile, "id"),
                                "pass what a build needs with -D");
    }
  }

  Xml repository_inside(const Xml& repository, const Xml& properties) {
    Xml copy;
    copy_xml_children(repository, copy,
                      {"id", "name", "layout", "releases", "snapshots", "mirrorOf",
                       "mirrorOfLayouts", "blocked"});
    const std::string id = xml_text(repository, "id");
    policy::SecretSource source = file_source(path_, id);
    std::string url = expand(xml_text(repository, "url"), properties, source);
    // The usual way to enable snapshots names a host that a mirror then replaces.
    const bool is_dummy = url == "http://central" || xml_text(repository, "blocked") == "true";
    if (is_web_url(url) && !is_dummy) {
      std::string scheme;
      RegistryLogin login = login_of(id, scheme);
      const RegistryInside inside = registries_.add(url, source, login);
      if (used_ids_.insert(id).second) add_server(id, inside, login.header, scheme);
      url = inside.url;
    }
    copy.put("url", split_login(url).url);
    return copy;
  }

  // A reference that has no value stays as it is.
  std::string expand(std::string_view text, const Xml& properties,
                     policy::SecretSource& source) const {
    std::string out;
    for (size_t at = 0; (at = text.find("${")) != std::string_view::npos;) {
      const Halves reference = cut(text.substr(at + 2), '}');
      const std::string name(reference.before);
      std::string value = name == "user.home" ? registries_.user().host.home : "";
      if (const auto found = properties.find(name); found != properties.not_found())
        value = trim(found->second.data());
      if (name.starts_with("env.")) value = registries_.user().variable({name.substr(4)}).text;
      if (name.starts_with("env.") && !value.empty()) source = variable_source(name.substr(4));
      out += concat(text.substr(0, at), value.empty() ? concat("${", name, "}") : value);
      text = reference.after;
    }
    return out += text;
  }

  RegistryLogin login_of(const std::string& id, std::string& scheme) const {
    for (const auto& [tag, server] : xml_child(settings_, "servers")) {
      if (xml_text(server, "id") != id) continue;
      RegistryLogin login = read_server(server, scheme);
      const std::string what = "Maven's login for " + id;
      if (has_text(login.password + login.user, "${")) {
        registries_.note_left_out(what, "export the variable that it refers to");
      } else if (is_encrypted_by_maven(login.password)) {
        registries_.note_left_out(what + ", which is encrypted,",
                                  "write ${env.NAME} as its password, and export NAME");
      } else {
        return login;
      }
    }
    return {};
  }

  // GitLab's documentation has the token in a header.
  RegistryLogin read_server(const Xml& server, std::string& scheme) const {
    RegistryLogin login{.source = file_source(path_, xml_text(server, "id"))};
    const Xml& header = xml_child(server, "configuration.httpHeaders.property");
    if (header.empty() || !xml_text(server, "password").empty()) {
      policy::SecretSource unused;
      login.user = expand(xml_text(server, "username"), {}, unused);
      login.password = expand(xml_text(server, "password"), {}, login.source);
      return login;
    }
    login.header = lower_case(xml_text(header, "name"));
    login.password = expand(xml_text(header, "value"), {}, login.source);
    if (login.password.starts_with("Bearer ")) scheme = "Bearer ";
    login.password.erase(0, scheme.size());
    return login;
  }

  void add_server(const std::string& id, const RegistryInside& inside, const std::string& header,
                  const std::string& scheme) {
    if (inside.variable.empty()) return;
    Xml& server = inside_.add_child("servers.server", {});
    server.put("id", id);
    if (header.empty() || !inside.user.empty()) {
      server.put("username", inside.user);
      server.put("password", inside.password);
    } else {
      server.put("configuration.httpHeaders.property.name", header);
      server.put("configuration.httpHeaders.property.value", scheme + inside.password);
    }
  }

  Registries& registries_;
  std::string path_;
  const Xml& settings_;
  Xml inside_;
  std::set<std::string> used_ids_;
};

}  // namespace

Result<> fit_maven_registries(Registries& registries) {
  if (registries.is_written_by_policy(kMavenSettings)) return {};
  const UserSetup& user = registries.user();
  const std::string gradle = registries.path_from("GRADLE_USER_HOME", user.host.home + "/.gradle");
  for (const char* name : {"init.gradle", "init.gradle.kts", "gradle.properties"}) {
    const UserFile file = TRY(registries.read(join_path(gradle, name)));
    if (has_text(file.text, "repositories") || has_text(lower_case(file.text), "password")) {
      registries.note_left_out("a repository or login in " + user.shown(file.path),
                               "give Gradle one with --secret and --allow");
    }
  }
  const UserFile file = TRY(registries.read(join_path(user.host.home, kMavenSettings)));
  if (trim(file.text).empty()) return {};
  const Xml document = TRY(parse_maven_settings(file.text, user.shown(file.path)));
  std::string text =
      MavenFitter(registries, file.path, xml_child(document, "settings")).text_inside();
  if (!text.empty()) registries.profile().home_files[kMavenSettings] = std::move(text);
  return {};
}

}  // namespace redoubt::profiles
