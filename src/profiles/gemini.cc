#include "base/path.h"
#include "profiles/endpoint.h"
#include "profiles/fit_profile.h"
#include "profiles/gemini_setup.h"

namespace redoubt::profiles {
namespace {

// As Gemini CLI reads them, but never from the project's .env.
Result<UserValue> gemini_variable(const UserSetup& user, const std::string& name) {
  UserValue value = user.variable({name});
  for (const char* file : {".gemini/.env", ".env"}) {
    if (value.text.empty()) value = TRY(user.read_dotenv(join_path(user.host.home, file), name));
  }
  return value;
}

Failure refuse_vertex(const std::string& place) {
  return fail(concat(place, " selects Vertex AI, which the profile gemini does not support"),
              "unset that to use a Gemini API key, or leave the profile out and write a policy "
              "for your Vertex AI endpoint");
}

}  // namespace

Result<> fit_gemini(policy::Policy& profile, const UserSetup& user) {
  const UserValue vertex = TRY(gemini_variable(user, "GOOGLE_GENAI_USE_VERTEXAI"));
  if (is_switched_on(vertex.text)) return refuse_vertex(vertex.place);
  const UserSettings own =
      TRY(user.read_settings(join_path(user.host.home, ".gemini/settings.json")));
  if (own.settings["security"]["auth"]["selectedType"].scalar() == "vertex-ai" ||
      own.settings["selectedAuthType"].scalar() == "vertex-ai")
    return refuse_vertex(user.shown(own.path));

  const std::string name = "GOOGLE_GEMINI_BASE_URL";
  if (is_plain_http(TRY(move_to_endpoint(profile, user, {"generativelanguage.googleapis.com", ""},
                                         TRY(gemini_variable(user, name)), {name}))))
    profile.set_variables["GEMINI_API_KEY"] = kNoKey;
  return bring_gemini_setup(profile, user, own);
}

}  // namespace redoubt::profiles
