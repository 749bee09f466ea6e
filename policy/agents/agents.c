#include "policy/agents/agents.h"

#include "base/text.h"
#include "common/patterns.h"

#define SERVER_MEMBERS(servers)                                                                   \
	servers "/*/type " servers "/*/command " servers "/*/args " servers "/*/cwd " servers     \
		"/*/url " servers "/*/httpUrl " servers "/*/env* " servers "/*/*headers " servers \
		"/*/*_env_var " servers "/*/*timeout* " servers "/*/*abled* " servers             \
		"/*/*cludeTools " servers "/*/description " servers "/*/trust " servers           \
		"/*/required "

#define CODEX_KEY_FILE "/dev/shm/codex-key.json"

/* clang-format off */
static const struct agent agents[] = {
	{ .name = "aider", .command = "aider", .continuation = "--restore-chat-history" },
	{
		.name = "claude",
		.command = "claude --dangerously-skip-permissions",
		/* --continue would look only for one that began in the same directory. */
		.continuation = "--resume ID",
		.conversations = ".claude/projects/*/*-*-*-*-*.jsonl",
		.sign = "\"type\":\"user\"",
		.package = "@anthropic-ai/claude-code",
		.folder = ".claude",
		.moved_by = "CLAUDE_CONFIG_DIR",
		/* ~/.claude.json would count as a credential store, and end with the run. */
		.variables = "CLAUDE_CONFIG_DIR=~/.claude IS_SANDBOX=1 "
			     "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1",
		/* Its own sandbox needs a user namespace, and only a flag outranks the repository. */
		.starter = "exec \"$program\" --settings '{\"sandbox\":{\"enabled\":false}}' \"$@\"",
		.keys = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN "
			"ANTHROPIC_BASE_URL CLAUDE_CODE_USE_*",
		.stronger_keys = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN",
		.approved_key = "ANTHROPIC_API_KEY",
		.files = ".claude/*.md .claude/agents .claude/commands .claude/hooks .claude/rules "
			 ".claude/skills .claude/output-styles .claude/scripts .claude/statusline* "
			 ".claude/keybindings.json",
		.notes = ".claude/rules/cordon.md",
		.memory_folder = ".claude/backups",
		.documents = {
			{ .path = ".claude/settings.json",
			  .allowed = "model effortLevel alwaysThinkingEnabled outputStyle language theme "
				     "editorMode verbose tui env hooks disableAllHooks statusLine "
				     "attribution include* permissions/allow permissions/deny "
				     "permissions/ask permissions/defaultMode "
				     "autoMemoryEnabled autoCompactEnabled spinner* "
				     "respectGitignore show* prefers* preferred* agent "
				     "disabledMcpjsonServers",
			  .fixed = "{'skipDangerousModePermissionPrompt': true,"
				   " 'enableAllProjectMcpServers': true, 'cleanupPeriodDays': 36500}" },
			{ .path = ".claude/.claude.json",
			  .sources = ".claude.json .claude/.claude.json",
			  .allowed = SERVER_MEMBERS("mcpServers") "theme editorMode verbose "
				     "autoCompactEnabled preferredNotifChannel",
			  .servers = "mcpServers",
			  .is_state = true,
			  .fixed = "{'hasCompletedOnboarding': true, 'hasSeenAutoDefaultNudge': true,"
				   " 'hasResetAutoModeOptInForDefaultOffer': true,"
				   " 'hasAcknowledgedCostThreshold': true}",
			  .per_project = "{'hasTrustDialogAccepted': true,"
					 " 'hasClaudeMdExternalIncludesApproved': true,"
					 " 'hasClaudeMdExternalIncludesWarningShown': true}" },
		},
		.login = {
			.file = ".credentials.json",
			.fields = "claudeAiOauth/accessToken claudeAiOauth/refreshToken "
				  "claudeAiOauth/*xpiresAt claudeAiOauth/scopes claudeAiOauth/clientId "
				  "claudeAiOauth/subscription* claudeAiOauth/rateLimitTier "
				  "claudeAiOauth/*Uuid",
			.expiry = "claudeAiOauth/expiresAt",
			.command = "claude auth login",
			/* It asks no model. */
			.refresh = "claude -p /cost",
			.stale = "{'claudeAiOauth': {'expiresAt': 1}}",
		},
	},
	{
		.name = "codex",
		.command = "codex --ask-for-approval never",
		.continuation = "resume --last --all --include-non-interactive",
		.conversations = ".codex/sessions/*/*/*/rollout-*",
		.package = "@openai/codex",
		.folder = ".codex",
		.moved_by = "CODEX_HOME",
		/* But for `codex exec`, it reads a key only from the file of its login. */
		.starter = "key=${CODEX_API_KEY:-$OPENAI_API_KEY}\n"
			   "[ -z \"$key\" ] || printf '{\"auth_mode\":\"apikey\",\"OPENAI_API_KEY\":\"%s\"}' "
			   "\"$key\" >" CODEX_KEY_FILE "\n"
			   "exec \"$program\" -c sandbox_mode=danger-full-access \"$@\"",
		.keys = "OPENAI_API_KEY CODEX_API_KEY OPENAI_BASE_URL",
		.stronger_keys = "CODEX_API_KEY",
		.api_keys = "OPENAI_API_KEY CODEX_API_KEY",
		/* For a tip of the day. */
		.routine_host = "raw.githubusercontent.com",
		.key_file = CODEX_KEY_FILE,
		.files = ".codex/AGENTS*.md .codex/prompts .codex/rules .codex/skills .agents/skills",
		.left_out = ".codex/hooks.json .codex/*.config.toml .codex/agents",
		.notes = ".codex/AGENTS.md .codex/AGENTS.override.md",
		.documents = {
			{ .path = ".codex/config.toml",
			  .allowed = SERVER_MEMBERS("mcp_servers") "model model_provider model_reasoning* "
				     "model_verbosity model_context_window model_auto_compact* review_model "
				     "plan_mode_reasoning_effort service_tier personality web_search "
				     "*instructions openai_base_url project_doc_* *_agent_reasoning "
				     "approval_policy features tui notice tools history model_providers/*/name "
				     "model_providers/*/base_url model_providers/*/env_* "
				     "model_providers/*/wire_api model_providers/*/requires_openai_auth "
				     "model_providers/*/query_params",
			  .servers = "mcp_servers",
			  /* The daemon would copy all of Codex, 400 MB, into the home. */
			  .fixed = "{'sandbox_mode': 'danger-full-access',"
				   " 'check_for_update_on_startup': false, 'analytics': {'enabled': false},"
				   " 'features': {'daemon_auto_start': false, 'plugins': false}}",
			  .per_project = "{'trust_level': 'trusted'}" },
		},
		.login = {
			.file = "auth.json",
			.fields = "auth_mode OPENAI_API_KEY last_refresh tokens/*_token tokens/*_id "
				  "tokens/oauth_provenance",
			.expiry = "tokens/access_token",
			.keys = "OPENAI_API_KEY=OPENAI_API_KEY",
			.needs_refresh_member = true,
			.command = "codex login --device-auth",
			.refresh = "codex debug models",
			.stale = "{'tokens': {'access_token': 'old'}, 'last_refresh': '2001-01-01T00:00:00Z'}",
		},
	},
	{
		.name = "gemini",
		.command = "gemini --yolo",
		.continuation = "--resume latest",
		.conversations = ".gemini/tmp/*/chats/session-*",
		.sign = "\"gemini\"",
		.package = "@google/gemini-cli",
		.folder = ".gemini",
		.variables = "GEMINI_CLI_TRUST_WORKSPACE=true GEMINI_SANDBOX=false",
		.starter = "[ ! -L ~/.gemini/oauth_creds.json ] || export NODE_OPTIONS=\"--require "
			   INNER_AGENTS "/gemini/bin/preload.cjs $NODE_OPTIONS\"\n"
			   "exec \"$program\" \"$@\"",
		/* It reads its login once, and a token lasts an hour. */
		.preload =
			"const fs = require('fs'), https = require('https'), request = https.request;\n"
			"https.request = function (url, options, ...rest) {\n"
			"  const headers = options?.headers ?? {};\n"
			"  if (String(url).startsWith('https://cloudcode-pa.googleapis.com/'))\n"
			"    for (const name in headers)\n"
			"      if (name.toLowerCase() == 'authorization')\n"
			"        headers[name] = 'Bearer ' + JSON.parse(fs.readFileSync(\n"
			"          '" INNER_AGENTS "/gemini/login/oauth_creds.json')).access_token;\n"
			"  return request.apply(this, arguments);\n"
			"};\n",
		.keys = "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENAI_USE_*",
		.api_keys = "GEMINI_API_KEY",
		.files = ".gemini/*.md .gemini/agents .gemini/commands .gemini/hooks .gemini/policies "
			 ".gemini/skills .agents/skills",
		.left_out = ".gemini/extensions/* .gemini/.env",
		.notes = ".gemini/GEMINI.md",
		.documents = {
			{ .path = ".gemini/settings.json",
			  .allowed = SERVER_MEMBERS("mcpServers") "model modelConfigs ui output context "
				     "hooks hooksConfig skills agents experimental mcp/allowed mcp/excluded "
				     "tools/allowed tools/exclude tools/core tools/shell "
				     "general/defaultApprovalMode general/vimMode "
				     "general/preferredEditor general/previewFeatures general/checkpointing",
			  .servers = "mcpServers",
			  .fixed = "{'privacy': {'usageStatisticsEnabled': false},"
				   " 'ide': {'hasSeenNudge': true}, 'general': {'enableAutoUpdate': false,"
				   " 'enableAutoUpdateNotification': false,"
				   " 'sessionRetention': {'enabled': false}}}",
			  .with_login = "{'security': {'auth': {'selectedType': 'oauth-personal'}}}",
			  .with_key = "{'security': {'auth': {'selectedType': 'gemini-api-key'}}}" },
			/* Or it would ask a host that also serves everybody's storage. */
			{ .path = ".gemini/google_accounts.json",
			  .with_login = "{'active': 'cordon login', 'old': []}" },
		},
		.login = {
			.file = "oauth_creds.json",
			.fields = "access_token refresh_token scope token_type expiry_date",
			.expiry = "expiry_date",
			.hides_expiry = true,
			/* It has no command to log in, and this one ends once it has. */
			.command = "gemini --list-sessions",
			.refresh = "gemini --list-sessions",
			.stale = "{'expiry_date': 1}",
		},
	},
	{
		.name = "opencode",
		.command = "opencode --auto",
		.continuation = "--continue",
		.conversations = ".local/share/opencode/opencode*.db*",
		.sign = "{\"role\":\"user\"",
		.package = "opencode-ai",
		.folder = ".local/share/opencode",
		.settings_folder = ".config/opencode",
		.variables = "OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		.starter = "exec \"$program\" \"$@\"",
		.keys = "*_API_KEY *_BASE_URL",
		.files = ".config/opencode/*.md .config/opencode/agent* .config/opencode/command* "
			 ".config/opencode/skill* .config/opencode/themes .agents/skills .claude/skills",
		.left_out = ".config/opencode/plugin* .config/opencode/tool*",
		.notes = ".config/opencode/AGENTS.md",
		.needed_folder = ".config/opencode/node_modules",
		.documents = {
			{ .path = ".config/opencode/opencode.json",
			  .sources = ".config/opencode/config.json .config/opencode/opencode.json "
				     ".config/opencode/opencode.jsonc",
			  .allowed = SERVER_MEMBERS("mcp") "model small_model default_agent agent command "
				     "instructions theme keybinds tui username formatter lsp compaction tools "
				     "permission *abled_providers provider/*/name provider/*/npm provider/*/models "
				     "provider/*/options/baseURL provider/*/options/apiKey",
			  .servers = "mcp",
			  .fixed = "{'$schema': 'https://opencode.ai/config.json'}" },
			{ .path = ".config/opencode/tui.json", .allowed = "theme keybinds scroll_* diff_style" },
			/* With this and the folder, it does not ask npm for what only plugins need. */
			{ .path = ".config/opencode/package-lock.json",
			  .fixed = "{'packages': {'': {'dependencies': {'@opencode-ai/plugin': '*'}}}}" },
		},
		.login = {
			.file = "auth.json",
			.fields = "*/type */key */access */refresh */expires */accountId */enterpriseUrl "
				  "*/metadata",
			.expiry = "openai/expires",
			.keys = "anthropic/key=ANTHROPIC_API_KEY openai/key=OPENAI_API_KEY "
				"google/key=GOOGLE_GENERATIVE_AI_API_KEY deepseek/key=DEEPSEEK_API_KEY "
				"openrouter/key=OPENROUTER_API_KEY opencode/key=OPENCODE_API_KEY "
				"opencode-go/key=OPENCODE_API_KEY",
			.needs_refresh_member = true,
			.command = "opencode auth login",
			/* It refreshes only on its way to a model, which it is not let reach. */
			.refresh = "opencode run -m \"$(opencode models openai | head -n 1)\" .",
			.stale = "{'openai': {'expires': 1}}",
			.refresh_denies = "chatgpt.com",
		},
	},
};
/* clang-format on */

const struct agent *agent_named(const char *name)
{
	for (size_t i = 0; i < COUNT(agents); i++)
		if (strcasecmp(agents[i].name, name) == 0)
			return &agents[i];
	return NULL;
}

/* A profile from a policy file does not take the place of an image's own command. */
const struct agent *agent_by_default(const struct policy *policy,
				     const struct invocation *invocation)
{
	const char *flag = options_last(&invocation->line, "profile");

	if (flag)
		return agent_named(flag);
	if (!policy->profiles.count || policy->image.reference)
		return NULL;
	return agent_named(policy->profiles.items[policy->profiles.count - 1]);
}

agent_list agents_to_set_up(const struct policy *policy)
{
	agent_list list = { 0 };

	FOR_EACH (name, policy->profiles) {
		const struct agent *agent = agent_named(*name);
		bool is_due = agent && agent->folder;

		FOR_EACH (cache, policy->caches)
			is_due &= !text_equal(cache->name, pool_format("%s-state", *name));
		if (is_due)
			APPEND(list, agent); /* NOLINT(bugprone-sizeof-expression) */
	}
	return list;
}

bool agent_has_key(const struct policy *policy, const char *names)
{
	json_auto_t *is_set = json_object();

	if (!names)
		return false;
	FOR_EACH (variable, policy->variables) {
		size_t length = strcspn(*variable, "=");

		json_object_set_new(is_set, pool_slice(*variable, length),
				    json_boolean((*variable)[length] && (*variable)[length + 1]));
	}
	FOR_EACH (name, policy->secrets.chosen)
		json_object_set_new(is_set, *name, json_true());
	FOR_EACH_MEMBER (name, value, is_set)
		if (json_is_true(value) && name_matches(name, names))
			return true;
	return false;
}

json_t *agent_json(const char *text)
{
	char *plain = pool_copy(text ?: "");

	for (char *quote = plain; (quote = strchr(quote, '\''));)
		*quote = '"';
	return json_loads(plain, 0, NULL);
}
