#include "workspace/hiding/credential_content.h"

#include <yaml-cpp/yaml.h>

#include <gtest/gtest.h>

#include "base/encoding.h"
#include "base/file.h"
#include "rootfs/settings_file.h"

// The files, their secrets and their labels are all made up by a model.
namespace redoubt::workspace {
namespace {

struct SampleFile {
  const char* path;
  const char* text;
};

constexpr std::pair<const char*, const char*> kCanaries[] = {
    {"@PASS@", "Tr0ub4dorXq9"},
    {"@WORD@", "marmalade"},
    {"@PIN@", "48151623"},
    {"@RAND@", "q7Lm2Xv9Kd4Rz8Tb1Wn6Yc3Hf5Jp0SgA7eUi"},
    {"@HEX@", "9f3a7c1e5b08d2469ae47f03c6b15d82"},
    {"@AWS@", "k3Vb9/Qz7Lx2Nw5+Rt8Yc1Hd4Jf6Mp0SgAe7UiOq"},
    {"@LINE@", "MIIEvQ7Lm2Xv9Kd4Rz8Tb1Wn6Yc3Hf5Jp0SgA7eUik3Vb9/Qz7Lx2Nw5+Rt8Yc1H"}};

constexpr SampleFile kPlantedFiles[] = {
    // Keys, under any name.
    {"app-4f3a9c.json", R"({"type": "service_account", "project_id": "kept",
 "private_key": "-----BEGIN PRIVATE KEY-----\n@LINE@\n@LINE@\n-----END PRIVATE KEY-----\n"})"},
    {"deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\n@LINE@\n-----END OPENSSH PRIVATE KEY-----\n"},
    {"notes.txt", "kept\n-----BEGIN RSA PRIVATE KEY-----\n@LINE@\n-----END RSA PRIVATE KEY-----\n"},
    {"cut.txt", "kept\n-----BEGIN EC PRIVATE KEY-----\n@LINE@\n"},
    {"old.crt",
     "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: "
     "AES-128-CBC,@HEX@\n\n@LINE@\n-----END RSA PRIVATE KEY-----\n"},
    {"backup.gpg.txt",
     "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n@LINE@\n-----END PGP PRIVATE KEY BLOCK-----\n"},
    {"tls.yaml",
     "kept: 1\ntls:\n  pem: |\n    -----BEGIN PRIVATE KEY-----\n    @LINE@\n    -----END PRIVATE "
     "KEY-----\n"},
    {"office.ovpn",
     "remote kept\n<key>\n-----BEGIN PRIVATE KEY-----\n@LINE@\n-----END PRIVATE "
     "KEY-----\n</key>\n"},
    {"server.txt", "PuTTY-User-Key-File-3: ssh-ed25519\nPrivate-Lines: 1\n@LINE@\n"},
    {"cluster.yaml",
     "kept: 1\nusers:\n- user:\n    client-key-data: LS0tLS1CRUdJTiBSU0EgUFJJ@LINE@\n    token: "
     "@RAND@\n"},
    {"signer.json", R"({"kty": "EC", "crv": "kept", "d": "@RAND@"})"},
    {"age.txt", "# kept\nAGE-SECRET-KEY-1@RAND@\n"},
    {"wg0.conf", "[Interface]\nAddress = kept\nPrivateKey = @AWS@Aa1=\n"},
    // JSON.
    {"appsettings.Development.json",
     R"({"ConnectionStrings": {"Default": "Server=kept;User Id=sa;Password=@PASS@;Encrypt=True"}})"},
    {"appsettings.json", "{\n  // kept\n  \"Jwt\": {\"Key\": \"@RAND@\",},\n}"},
    {"appsettings.Production.json", R"({"Smtp": {"Host": "kept", "Password": "@WORD@"}})"},
    {"local.settings.json",
     R"({"Values": {"Storage": "AccountName=kept;AccountKey=@LINE@==;Suffix=x"}})"},
    {".mcp.json", R"({"mcpServers": {"kept": {"env": {"GITHUB_TOKEN": "ghp_@RAND@"}}}})"},
    {".cursor/mcp.json", R"({"kept": {"args": ["-y", "server", "--api-key", "@HEX@"]}})"},
    {".vscode/mcp.json", R"({"kept": {"headers": {"Authorization": "Bearer @RAND@"}}})"},
    {"mcp_config.json",
     R"({"kept": {"args": ["--token=@HEX@", "postgresql://app:@PASS@@db/shop"]}})"},
    {"opencode.json", R"({"kept": {"url": "https://mcp.vendor.io/sse?apiKey=@RAND@&x=1"}})"},
    {".claude/settings.local.json",
     R"({"kept": 1, "env": {"ANTHROPIC_API_KEY": "sk-ant-api03-@RAND@"}})"},
    {".vscode/launch.json", R"({"name": "kept", "env": {"DB_PASSWORD": "@PASS@"}})"},
    {".vscode/sftp.json", R"({"host": "kept", "password": "@PASS@"})"},
    {"auth.json", R"({"http-basic": {"kept": {"username": "me", "password": "@WORD@"}}})"},
    {"token.json",
     R"({"kept": 1, "token": "ya29.@RAND@", "refresh_token": "1//0@RAND@", "client_secret": "GOCSPX-@RAND@"})"},
    {"secrets.json", R"({"host": "kept", "stripe": "@PASS@", "db": {"password": @PIN@}})"},
    {"config/local.json", R"({"kept": 1, "apiKeys": ["@RAND@", "@HEX@"]})"},
    {"config.json", R"({"auths": {"kept": {"auth": "@RAND@"}}})"},
    {"dev.postman_environment.json",
     R"({"name": "kept", "values": [{"key": "api_token", "value": "@RAND@"}]})"},
    {"azuredeploy.parameters.json", R"({"kept": 1, "adminPassword": {"value": "@PASS@"}})"},
    {"state.json", R"({"kept": 1, "jwt": "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.@RAND@"})"},
    {"sp.json", R"({"appId": "kept", "clientSecret": "Qx8Q~@RAND@"})"},
    {"task.json", R"({"kept": "{\"password\":\"@PASS@\"}"})"},
    {"analysis.ipynb", R"({"kept": 1, "source": ["key = \"sk-proj-@RAND@\"\n"]})"},
    {"package-lock.json", R"({"kept": {"resolved": "https://me:@RAND@@npm.corp.io/a.tgz"}})"},
    // YAML.
    {"secrets.yaml", "host: kept\nwifi: @PASS@\nmqtt_password: @WORD@\n"},
    {"config/secrets.yml", "kept:\n  secret_key_base: @HEX@@HEX@\n"},
    {"config/database.yml", "production:\n  database: kept\n  password: @WORD@\n"},
    {"application-local.yml", "kept:\n  password: \"@PASS@\" # old\n  # password: @WORD@\n"},
    {"config.yml", "kept: 1\npassword: 'it''s @PASS@'\ntoken: @HEX@\n"},
    {"settings.yaml", "kept: 1\napi_key: >-\n  @RAND@\n  @HEX@\nnext: 2\n"},
    {"prod.yaml", "kept: 1\napi_keys:\n  - @RAND@\n  - '@HEX@'\n"},
    {"values-prod.yaml", "kept:\n  auth: {username: app, password: @PASS@}\n"},
    {"docker-compose.override.yml",
     "kept:\n  environment:\n    - POSTGRES_PASSWORD=@PASS@\n    - \"API_TOKEN=@HEX@\"\n"},
    {"k8s/db.yaml",
     "kind: Secret\nmetadata:\n  name: kept\ndata:\n  url: @RAND@\nstringData:\n  other: @WORD@\n"},
    {"k8s/pod.yaml",
     "kept:\n- name: DB_PASSWORD\n  value: @PASS@\n- name: API_KEY\n  value: \"@HEX@\"\n"},
    {"group_vars/all.yml", "kept: 1\nansible_become_pass: @PASS@\n"},
    {"profiles.yml", "kept:\n  pass: @WORD@\n"},
    {"alerts.yml", "kept: https://hooks.slack.com/services/T01/B02/@RAND@\n"},
    {"clouds.yaml", "kept:\n  application_credential_secret: @RAND@\n"},
    {"config.yml.bak", "kept: 1\npassword: @WORD@\n"},
    // TOML and HCL.
    {".streamlit/secrets.toml",
     "host = \"kept\"\nopenai = \"@RAND@\"\npassword = \"two @WORD@\"\n"},
    {"config.toml", "[kept]\npassword = '''@PASS@'''\npin_password = @PIN@\n"},
    {"Rocket.toml", "[kept]\nsecret_key = \"@AWS@\"\ndb = { url = \"mysql://a:@PASS@@db/x\" }\n"},
    {"mise.local.toml", "[kept]\nHF_TOKEN = \"hf_@RAND@\"\n"},
    {"terraform.tfvars", "region = \"kept\"\ndb_password = \"@WORD@\"\ndo_token = \"@HEX@\"\n"},
    {"prod.auto.tfvars.json", R"({"region": "kept", "db_password": "@WORD@"})"},
    {"backend.hcl",
     "bucket = \"kept\"\naccess_key = \"AKIAQ7LM2XV4KD4RZ6TB\"\nsecret_key = \"@AWS@\"\n"},
    {"override.tf", "variable \"db_password\" {\n  default = \"@PASS@\"\n}\n# kept\n"},
    // Properties, INI and their kin.
    {"application-dev.properties", "url=kept\nspring.datasource.password=@WORD@\n"},
    {"gradle.properties", "kept=1\nsigning.password = @PASS@\n"},
    {"android/key.properties", "keyAlias=kept\nstorePassword=@PASS@\nkeyPassword=@WORD@\n"},
    {"local.properties", "sdk.dir=kept\nMAPS_API_KEY=AIza@HEX@Aa1\n"},
    {"liquibase.properties", "kept: 1\nurl: jdbc:postgresql://db/x?user=a&password=@PASS@\n"},
    {"long.properties", "kept=1\napi.token=@HEX@\\\n  @RAND@\n"},
    {"alembic.ini", "[kept]\nsqlalchemy.url = postgresql://app:@WORD@@localhost/shop\n"},
    {"config.ini", "[kept]\nPassword = a;b#@PASS@\n"},
    {"rclone.conf", "[kept]\nsecret_access_key = @AWS@\n"},
    {"pip.conf", "[kept]\nindex-url = https://@RAND@@pypi.corp.io/simple\n"},
    {"redis.conf", "bind kept\nrequirepass @PASS@\n"},
    {"wpa_supplicant.conf", "network={\n  ssid=\"kept\"\n  psk=\"@PASS@\"\n}\n"},
    {"client.cnf", "[kept]\npassword=@WORD@\n"},
    {".sentryclirc", "[kept]\ntoken=@HEX@\n"},
    {".databrickscfg", "[kept]\ntoken = dapi@HEX@\n"},
    {".secrets", "# kept\nexport STRIPE=@PASS@\n"},
    {".bundle/config", "kept: 1\nBUNDLE_GEMS__CORP__IO: \"https://me:@PASS@@gems.corp.io\"\n"},
    {"Secrets.xcconfig", "// kept\nAPI_KEY = @HEX@\n"},
    // XML.
    {"settings.xml", "<server><id>kept</id><password>@WORD@</password></server>"},
    {"Web.config", R"(<a><add name="kept" connectionString="Server=x;Password=@PASS@;"/></a>)"},
    {"NuGet.Config", R"(<kept><add key="ClearTextPassword" value="@PASS@" /></kept>)"},
    {"context.xml", R"(<Resource name="kept" password='@PASS@'/>)"},
    {"site.pubxml", "<kept>\n<UserPWD>\n  @PASS@\n</UserPWD></kept>"},
    {"cdata.xml", "<kept><password><![CDATA[@PASS@]]></password></kept>"},
    {"res/values/secrets.xml", R"(<kept><string name="api_key">@HEX@</string></kept>)"},
    {"Keys.plist", "<kept><key>API_KEY</key>\n<string>@RAND@</string></kept>"},
    {"core-site.xml", "<kept><name>fs.s3a.secret.key</name><value>@AWS@</value></kept>"},
    // Programs that are settings, and scripts.
    {"local_settings.py",
     "SECRET_KEY = '@RAND@'\nDATABASES = {'NAME': 'kept', 'PASSWORD': '@PASS@'}\n"},
    {"wp-config.php", "<?php // kept\ndefine( 'DB_PASSWORD', '@PASS@' );\n"},
    {"config.local.php", "<?php return ['kept' => 1, 'password' => '@PASS@'];\n"},
    {"config/dev.secret.exs", "config :kept, password: \"@PASS@\"\n"},
    {"secrets.h", "// kept\n#define WIFI_PASSWORD \"@PASS@\"\n"},
    {"src/scratch.py", "kept = Client(api_key=\"sk-proj-@RAND@\")\n"},
    {"test_billing.py", "kept = \"sk_live_@RAND@\"\n"},
    {"setenv.sh", "# kept\nexport PGPASSWORD=@PASS@\n"},
    {"call.sh", "curl kept -H \"Authorization: Bearer @RAND@\"\n"},
    {"login.ps1", "# kept\n$env:API_TOKEN = \"@HEX@\"\n"},
    {"api.http", "GET kept\nX-Api-Key: @HEX@\n"},
    // Notes, exports and lone values.
    {"TODO.md", "kept: mongodb+srv://app:@PASS@@cluster0.mongodb.net/shop\n"},
    {"debug.log", "kept xoxb-4815-1623-@RAND@ failed\n"},
    {"token.txt", "@HEX@\n"},
    {".github_token", "@RAND@"},
    {"secrets/db", "@PASS@\n"},
    {"db_password", "@WORD@\n"},
    {"me_accessKeys.csv", "kept,Secret access key\nAKIAQ7LM2XV4KD4RZ6TB,@AWS@\n"},
    {"Chrome Passwords.csv", "name,url,username,password\na,b,c,@WORD@\n"},
    {"cookies.txt", "# Netscape HTTP Cookie File\n.a.io\tTRUE\t/\tTRUE\t0\tsid\t@HEX@\n"},
};

constexpr SampleFile kOrdinaryFiles[] = {
    {"src/login.py", "password = request.form['password']\nsalt = \"@HEX@\"\ntoken = '@RAND@'\n"},
    {"src/config.ts",
     "export const password = process.env.DB_PASSWORD2;\nconst token = getToken1();\n"},
    {"src/pem.go",
     "const a = \"-----BEGIN PRIVATE KEY-----\"\nconst b = \"-----END PRIVATE KEY-----\"\n"},
    {"src/spinner.css", ".sk-circle-bounce-delay-animation-2 {}\n"},
    {"src/hub.py", "hf_hub_download_with_retries_v2(npm_config_user_agent_string)\n"},
    {"tests/test_login.py", "PASSWORD = \"@PASS@\"\nURL = \"postgres://a:@PASS@@db.corp.io/x\"\n"},
    {"login.test.js", "const jwt = 'eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.@RAND@';\n"},
    {"test_keys.py", "KEY = \"sk-not-real-@HEX@\"\n"},
    {"tests/fixtures/users.json", R"([{"name": "a", "password": "@PASS@"}])"},
    {"package-lock.json", R"({"js-tokens": {"version": "4.0.0", "integrity": "sha512-@LINE@=="}})"},
    {"package.json",
     R"({"dependencies": {"jsonwebtoken": "^9.0.2", "next-auth": "5.0.0-beta.4"}})"},
    {"Cargo.lock", "name = \"secret\"\nchecksum = \"@HEX@@HEX@\"\n"},
    {"server.log", "login failed password=@WORD@ request=@HEX@ session=@RAND@\n"},
    {"README.md",
     "export KEY=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx "
     "AKIAIOSFODNN7EXAMPLE\npostgres://user:s3cr3tpw@localhost/db\n"},
    {"de.json", R"({"password": "Passwort", "token": "Zugangsschlüssel", "secret": "Geheim 2"})"},
    {"messages_de.properties", "login.password=Kennwort\n"},
    {"config.example.yml", "password: @PASS@\n"},
    {"config.yml",
     "password: ${DB_PASSWORD}\ntoken: <your token>\nsecret: changeme\napi_key: \"\"\n"},
    {"database.yml",
     "password: <%= ENV['PW1'] %>\npassword_file: /run/secrets/db1\nmax_tokens: 4096\n"},
    {"values.yaml",
     "existingSecret: db-secret-v2\npassword: \"{{ .Values.pw }}\"\nsecret: *shared1\n"},
    {"docker-compose.yml",
     "environment:\n  POSTGRES_PASSWORD: postgres\n  URL: postgres://app:app@db/app\n"},
    {".github/workflows/ci.yml",
     "token: ${{ secrets.TOKEN }}\nkey: cache-@HEX@\nid-token: write\n"},
    {"secrets.yaml", "password: ENC[AES256_GCM,data:@RAND@,type:str]\n"},
    {"users.json", R"({"password": "$2b$12$@RAND@", "publicKey": "@RAND@", "key": "@HEX@"})"},
    {"page.json", R"({"nextPageToken": "@RAND@", "commit": "@HEX@", "bos_token": "<s>"})"},
    {"main.tf", "password = var.db_password1\nsecret = random_password.db.result\n"},
    {"deploy.sh", "PASSWORD=$1\nTOKEN=\"$(cat token)\"\nmysql --password=\"$PASSWORD\"\n"},
    {"App.config", "<a publicKeyToken=\"b77a5c561934e089\"><password/></a>"},
    {"server.crt", "-----BEGIN CERTIFICATE-----\n@LINE@\n-----END CERTIFICATE-----\n"},
    {"secrets/README", "Put the files here.\n"},
};

std::string with_canaries(std::string text) {
  for (const auto& [mark, canary] : kCanaries) text = replace_all(text, mark, canary);
  return text;
}

std::string in_utf16(std::string_view text, bool is_big_endian) {
  std::string wide = is_big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char byte : text) wide += is_big_endian ? concat('\0', byte) : concat(byte, '\0');
  return wide;
}

// As several systems would save it.
Strings spellings_of(const std::string& text) {
  const std::string windows = replace_all(text, "\n", "\r\n");
  return {text, "\xef\xbb\xbf" + text, windows, in_utf16(windows, false), in_utf16(text, true)};
}

std::string markup_of(std::string text) {
  std::erase_if(text, [](char byte) { return !contains(std::string_view("<>\"'"), byte); });
  return text;
}

void expect_same_format(const std::string& path, const std::string& text,
                        const std::string& shown) {
  if (rootfs::is_settings_file(path)) {
    EXPECT_TRUE(rootfs::parse_settings(path, shown)) << shown;
  } else if (path.ends_with(".yml") || path.ends_with(".yaml")) {
    EXPECT_EQ(YAML::Load(shown).size(), YAML::Load(text).size()) << shown;
  } else if (text.starts_with('<')) {
    EXPECT_EQ(markup_of(shown), markup_of(text));
  }
}

TEST(CredentialContent, IsHiddenWholeWhereNoMarkSaysHowToDecodeIt) {
  const auto undecodable = [](const std::string& text) {
    const std::string little = in_utf16(text, false);
    const std::string big = in_utf16(text, true);
    return Strings{little.substr(2), big.substr(2), little + "\n",

                   in_utf16(little.substr(2), false).substr(2),
                   in_utf16(big.substr(2), true).substr(2)};
  };
  for (const auto& [path, pattern] : kPlantedFiles) {
    for (const std::string& saved : undecodable(with_canaries(pattern))) {
      const ContentVerdict verdict = judge_content(path, saved);
      EXPECT_TRUE(verdict.is_credential && !verdict.redacted) << path;
    }
  }
  for (const std::string& saved : undecodable("port = 1\nname = kept\n"))
    EXPECT_FALSE(judge_content("a.ini", saved).is_credential);
}

TEST(CredentialContent, LosesItsSecretsAndKeepsItsFormatHoweverItIsSaved) {
  for (const auto& [path, pattern] : kPlantedFiles) {
    SCOPED_TRACE(path);
    const std::string text = with_canaries(pattern);
    ASSERT_NE(text, pattern);
    for (const std::string& saved : spellings_of(text)) {
      const ContentVerdict verdict = judge_content(path, saved);
      EXPECT_TRUE(verdict.is_credential);
      if (!verdict.is_credential) break;
      const std::string shown =
          decode_text(verdict.redacted.value_or(""), "", InvalidUtf8::kKeep).value();
      for (const auto& [mark, canary] : kCanaries)
        EXPECT_FALSE(has_text(shown, std::string(canary).substr(2, 6))) << shown;
      EXPECT_EQ(has_text(shown, "kept"), has_text(text, "kept")) << shown;
      if (!verdict.redacted) continue;
      expect_same_format(path, text, shown);
      EXPECT_FALSE(judge_content(path, *verdict.redacted).is_credential) << shown;
    }
  }
}

TEST(CredentialContent, IsNotFoundInNamesHashesOrPlaceholders) {
  for (const auto& [path, pattern] : kOrdinaryFiles) {
    const std::string text = with_canaries(pattern);
    for (const std::string& saved : spellings_of(text))
      EXPECT_FALSE(judge_content(path, saved).is_credential) << path;
    EXPECT_TRUE(judge_content(path, text + with_canaries("\nghp_@RAND@")).is_credential) << path;
  }
}

TEST(CredentialContent, KeepsEveryOtherByte) {
  EXPECT_EQ(judge_content("a.ini", with_canaries("\xef\xbb\xbf; x\r\nport=1\r\npwd = @PASS@ \r\n"))
                .redacted,
            "\xef\xbb\xbf; x\r\nport=1\r\npwd = redoubt-hidden \r\n");
}

TEST(CredentialContent, InBinaryIsAPrivateKeyAndNotACertificate) {
  const std::string body(61, '\0');
  EXPECT_TRUE(judge_content("a.der", concat("\x30\x41\2\1", '\0', "\x30", body)).is_credential);
  EXPECT_FALSE(judge_content("a.der", concat("\x30\x41\x30\1", '\0', "\x30", body)).is_credential);
}

}  // namespace
}  // namespace redoubt::workspace
