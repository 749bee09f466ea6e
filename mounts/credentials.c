#include "mounts/credentials.h"

#include "core/caller.h"
#include "core/path.h"
#include "core/text.h"

#include <stdlib.h>
#include <sys/stat.h>

static const struct store {
	const char *in_home;
	const char *variable; /* names another place for it, or several with colons between */
	const char *below;    /* if that place is the folder that it is in */
} stores[] = {
	{ ".aider.conf.yml" },
	{ ".aider/oauth-keys.env" },
	{ ".aws" },
	{ NULL, "AWS_CONFIG_FILE" },
	{ NULL, "AWS_SHARED_CREDENTIALS_FILE" },
	{ NULL, "AWS_WEB_IDENTITY_TOKEN_FILE" },
	{ ".azure", "AZURE_CONFIG_DIR" },
	{ ".cache/huggingface/token", "HF_HOME", "token" },
	{ ".cargo/credentials", "CARGO_HOME", "credentials" },
	{ ".cargo/credentials.toml", "CARGO_HOME", "credentials.toml" },
	{ ".claude.json", "CLAUDE_CONFIG_DIR", ".claude.json" },
	{ ".claude.json.backup", "CLAUDE_CONFIG_DIR", ".claude.json.backup" },
	{ ".claude/.credentials.json", "CLAUDE_CONFIG_DIR", ".credentials.json" },
	{ ".claude/backups", "CLAUDE_CONFIG_DIR", "backups" },
	{ ".codex/.credentials.json", "CODEX_HOME", ".credentials.json" },
	{ ".codex/auth.json", "CODEX_HOME", "auth.json" },
	{ ".config/composer/auth.json", "COMPOSER_HOME", "auth.json" },
	{ ".config/containers/auth.json", "REGISTRY_AUTH_FILE" },
	{ ".config/gcloud", "CLOUDSDK_CONFIG" },
	{ NULL, "GOOGLE_APPLICATION_CREDENTIALS" },
	{ ".config/gh", "GH_CONFIG_DIR" },
	{ ".config/git/credentials" },
	{ ".config/github-copilot" },
	{ ".config/glab-cli", "GLAB_CONFIG_DIR" },
	{ ".config/mise/age.txt", "MISE_CONFIG_DIR", "age.txt" },
	{ ".config/pypoetry/auth.toml", "POETRY_CONFIG_DIR", "auth.toml" },
	{ ".config/rclone/rclone.conf", "RCLONE_CONFIG" },
	{ ".config/sops/age", "SOPS_AGE_KEY_FILE" },
	{ ".docker/config.json", "DOCKER_CONFIG", "config.json" },
	{ ".dotnet/corefx/cryptography" },
	{ ".gem/credentials" },
	{ ".gemini/.env", "GEMINI_CLI_HOME", ".gemini/.env" },
	{ ".gemini/gemini-credentials.json", "GEMINI_CLI_HOME", ".gemini/gemini-credentials.json" },
	{ ".gemini/mcp-oauth-tokens.json", "GEMINI_CLI_HOME", ".gemini/mcp-oauth-tokens.json" },
	{ ".gemini/oauth_creds.json", "GEMINI_CLI_HOME", ".gemini/oauth_creds.json" },
	{ ".git-credentials" },
	{ ".gnupg", "GNUPGHOME" },
	{ ".kube", "KUBECONFIG" },
	{ ".local/share/gem/credentials" },
	{ ".local/share/keyrings" },
	{ ".local/share/opencode/auth.json" },
	{ ".local/share/uv/credentials", "UV_CREDENTIALS_DIR" },
	{ ".mamba/auth" },
	{ ".netrc", "NETRC" },
	{ ".npmrc", "NPM_CONFIG_USERCONFIG" },
	{ NULL, "npm_config_userconfig" },
	{ ".password-store", "PASSWORD_STORE_DIR" },
	{ ".pgpass", "PGPASSFILE" },
	{ ".pypirc" },
	{ ".ssh" },
	{ ".terraform.d/credentials.tfrc.json" },
	{ ".vault-token" },
};

/* These move every store that is within them. */
static const struct store base_folders[] = {
	{ ".cache", "XDG_CACHE_HOME" },
	{ ".config", "XDG_CONFIG_HOME" },
	{ ".local/share", "XDG_DATA_HOME" },
};

static void add_if_there(strings *found, const char *path)
{
	struct stat about;

	if (stat(path, &about) < 0 || (!S_ISDIR(about.st_mode) && !S_ISREG(about.st_mode)))
		return;

	const char *store = path_resolve(path);

	/* A link or a variable may name the home itself. */
	if (store && !path_within(caller()->home, store))
		APPEND(*found, store);
}

static void add_moved(strings *found, const char *variable, const char *below)
{
	const char *value = variable ? getenv(variable) : NULL;
	strings places = value ? text_split(value, strlen(value), ':') : (strings){ 0 };

	FOR_EACH (place, places)
		add_if_there(found, below ? path_join(*place, below) : *place);
}

strings credential_places(const char *home)
{
	strings places = { 0 };

	for (size_t i = 0; i < COUNT(stores); i++)
		if (stores[i].in_home)
			APPEND(places, path_join(home, stores[i].in_home));
	return places;
}

strings credential_stores(void)
{
	const char *account_home = caller()->account_home;
	strings places = credential_places(caller()->home);
	strings found = { 0 };

	if (account_home && !text_equal(account_home, caller()->home))
		strings_extend(&places, credential_places(account_home).items);
	FOR_EACH (place, places)
		add_if_there(&found, *place);
	for (const struct store *store = stores; store < stores + COUNT(stores); store++) {
		add_moved(&found, store->variable, store->below);
		for (size_t i = 0; i < COUNT(base_folders) && store->in_home; i++) {
			const char *rest = path_below(store->in_home, base_folders[i].in_home);

			if (rest)
				add_moved(&found, base_folders[i].variable, rest + 1);
		}
	}
	strings_sort_unique(&found);
	return found;
}
