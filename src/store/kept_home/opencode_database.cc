#include "store/kept_home/opencode_database.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/glob.h"
#include "base/json.h"
#include "base/process.h"
#include "base/units.h"
#include "confine/landlock.h"
#include "confine/seccomp.h"
#include "store/kept_home/sqlite_connection.h"

namespace redoubt::store {
namespace {

bool is_conversation_table(const std::string& table) {
  constexpr std::string_view kTables[] = {"session*",    "message",          "part",
                                          "todo",        "event*",           "project",
                                          "*migration*", "project_directory"};
  const std::string name = lower_case(table);
  // A share is a URL to which opencode sends the session as it goes on.
  return name != "session_share" && std::ranges::any_of(kTables, [&](std::string_view one) {
           return glob_matches(one, name);
         });
}

Result<Strings> schema_names(const SqliteConnection& database, std::string_view schema,
                             std::string_view type) {
  return database.column(
      concat("SELECT name FROM ", schema, ".sqlite_master WHERE type = '", type, "'"));
}

// Quoted. A table that is absent has none.
Result<Strings> table_columns(const SqliteConnection& database, std::string_view schema,
                              const std::string& table, std::string_view condition = "true") {
  Strings names = TRY(database.column(concat("SELECT name FROM pragma_table_info(", sql_text(table),
                                             ", '", schema, "') WHERE ", condition)));
  for (std::string& name : names) name = sql_name(name);
  return names;
}

// Gives the tables that it has emptied.
Result<Strings> remove_settings(const SqliteConnection& database) {
  // A trigger could write the settings back, and a view could pose as their table.
  for (const char* type : {"trigger", "view"}) {
    for (const std::string& name : TRY(schema_names(database, "main", type)))
      TRY(database.run(concat("DROP ", type, " main.", sql_name(name))));
  }
  if (!TRY(database.column("SELECT name FROM main.sqlite_master WHERE rootpage = 0")).empty())
    return fail("it has a virtual table");
  Strings emptied;
  for (const std::string& table : TRY(schema_names(database, "main", "table"))) {
    if (is_conversation_table(table) || table.starts_with("sqlite_")) continue;
    if (TRY(database.run("DELETE FROM main." + sql_name(table))) > 0) emptied.push_back(table);
  }
  // The script that opencode runs in each new worktree.
  if (!TRY(table_columns(database, "main", "project", "name LIKE 'commands'")).empty() &&
      TRY(database.run("UPDATE main.project SET commands = NULL WHERE commands NOT NULL")) > 0)
    emptied.emplace_back("project.commands");
  return emptied;
}

// A three-way merge by primary key. Where both sides changed a row, the sandbox's stays.
Result<> merge_table(const SqliteConnection& database, const std::string& table, bool has_base) {
  const Strings stored_columns = TRY(table_columns(database, "stored", table));
  const Strings base_columns = has_base ? TRY(table_columns(database, "base", table)) : Strings();
  // The runs may have had different versions of opencode.
  Strings columns = TRY(table_columns(database, "main", table));
  std::erase_if(columns, [&](const std::string& name) { return !contains(stored_columns, name); });
  const std::string key = join(TRY(table_columns(database, "main", table, "pk > 0")), ", ");
  if (columns.empty() || key.empty()) return {};
  const std::string name = sql_name(table);
  std::string is_news = "true";
  if (!base_columns.empty()) {
    Strings compared = columns;
    std::erase_if(compared, [&](const std::string& one) { return !contains(base_columns, one); });
    const auto rows = [&](const char* schema) {
      return concat("SELECT ", join(compared, ", "), " FROM ", schema, ".", name);
    };
    const auto key_in = [&](const std::string& query) {
      return concat("(", key, ") IN (SELECT ", key, " FROM (", query, "))");
    };
    is_news = key_in(concat(rows("stored"), " EXCEPT ", rows("base")));
    TRY(database.run(concat(
        "DELETE FROM main.", name, " WHERE ",
        key_in(concat(rows("base"), " EXCEPT ", rows("stored"), " INTERSECT ", rows("main"))))));
  }
  const std::string list = join(columns, ", ");
  TRY(database.run(concat("INSERT OR IGNORE INTO main.", name, " (", list, ") SELECT ", list,
                          " FROM stored.", name, " WHERE ", is_news)));
  return {};
}

Result<> merge_tables(const SqliteConnection& database) {
  const bool has_base = access(kBaseDatabase, F_OK) == 0;
  if (has_base) TRY(database.run(concat("ATTACH '", kBaseDatabase, "' AS base")));
  const Strings tables = TRY(schema_names(database, "main", "table"));
  for (const std::string& table : tables) {
    // The migrations describe the sandbox's own schema.
    if (is_conversation_table(table) && !has_text(lower_case(table), "migration"))
      TRY(merge_table(database, table, has_base));
  }
  if (!contains(tables, "event") || !contains(tables, "event_sequence")) return {};
  // Where both runs continued one session, its next event must follow those of the longer.
  TRY(database.run(
      "UPDATE main.event_sequence SET seq = max(seq, coalesce((SELECT max(event.seq) FROM "
      "main.event WHERE event.aggregate_id = event_sequence.aggregate_id), seq))"));
  return {};
}

Result<bool> drops_conversations(const SqliteConnection& database) {
  for (const std::string& table : TRY(schema_names(database, "stored", "table"))) {
    if (!contains(Strings{"session", "message", "part", "session_message"}, table)) continue;
    const auto lacking = database.column(
        concat("SELECT id FROM stored.", table, " EXCEPT SELECT id FROM main.", table, " LIMIT 1"));
    if (!lacking || !lacking->empty()) return true;
  }
  return false;
}

Result<DatabaseMerge> write_merged_database(bool merges) {
  // VACUUM builds each table anew, so no two of them share a page.
  TRY(TRY(SqliteConnection::open(kOwnDatabase)).run(concat("VACUUM INTO '", kMergedDatabase, "'")));
  const SqliteConnection database = TRY(SqliteConnection::open(kMergedDatabase));
  TRY(database.run("PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON"));
  DatabaseMerge merge{.emptied_tables = TRY(remove_settings(database))};
  if (access(kStoredDatabase, F_OK) != 0) return merge;
  TRY(database.run(concat("ATTACH 'file:", kStoredDatabase, "?immutable=1' AS stored")));
  if (merges) TRY(merge_tables(database));
  merge.drops_conversations = TRY(drops_conversations(database));
  return merge;
}

Result<> confine_database_worker() {
  for (const auto& [resource, most] : {std::pair<__rlimit_resource, rlim_t>{RLIMIT_CPU, 120},
                                       {RLIMIT_DATA, 4096 * kMiB},
                                       {RLIMIT_FSIZE, 1024 * kMiB},
                                       {RLIMIT_CORE, 0}}) {
    const rlimit limit{.rlim_cur = most, .rlim_max = most};
    // This fails only where the limit is lower already.
    setrlimit(resource, &limit);
  }
  TRY(check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot set no_new_privs"));
  TRY(confine::restrict_paths(TRY(confine::landlock_version()),
                              {{.path = "."}, {"work", confine::PathAccess::kEverything}}));
  // Like git, SQLite needs files and nothing else.
  return confine::install_filter(confine::SyscallFilter::kGit);
}

}  // namespace

Result<DatabaseMerge> merge_opencode_database(const Directory& scratch, bool has_newer_version) {
  const ProgramOutput output = TRY(run_for_output(
      {.path = "/proc/self/exe",
       .arguments = {"redoubt", kDatabaseWorkerRole, has_newer_version ? "merge" : "replace"},
       .directory = scratch.path()},
      4 * kKiB));
  const JsonValue reply = JsonValue::parse(output.text).value_or(JsonValue());
  if (output.status != 0) {
    const std::string reason = reply["error"].text();
    return fail(reason.empty() ? concat("SQLite ended with status ", output.status) : reason);
  }
  return DatabaseMerge{reply["drops_conversations"].flag(), reply["emptied_tables"].texts()};
}

int run_database_worker(const Strings& words) {
  const auto merge = confine_database_worker().and_then(
      [&] { return write_merged_database(words == Strings{"merge"}); });
  JsonObject reply;
  if (merge) {
    reply.flag("drops_conversations", merge->drops_conversations)
        .texts("emptied_tables", merge->emptied_tables);
  } else {
    reply.text("error", merge.error().message);
  }
  return write_all(STDOUT_FILENO, reply.str()) && merge ? 0 : 1;
}

}  // namespace redoubt::store
