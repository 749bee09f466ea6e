#include "policy/plan/credentials.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { ENTRIES_MOST = 1000 };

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
	{ ".cache/huggingface/stored_tokens", "HF_HOME", "stored_tokens" },
	{ ".cache/huggingface/token", "HF_HOME", "token" },
	{ NULL, "HF_TOKEN_PATH" },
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

static void add_moved(strings *places, const char *variable, const char *below)
{
	const char *value = variable ? getenv(variable) : NULL;

	FOR_EACH (place, text_pieces(value, ':')) {
		const char *whole = (*place)[0] == '/' || !caller()->origin
					    ? *place
					    : path_join(caller()->origin, *place);

		APPEND(*places, below ? path_join(whole, below) : whole);
	}
}

strings credential_places(void)
{
	const char *account_home = caller()->account_home;
	strings places = { 0 };

	for (const struct store *store = stores; store < stores + COUNT(stores); store++) {
		add_moved(&places, store->variable, store->below);
		if (!store->in_home)
			continue;
		APPEND(places, path_join(caller()->home, store->in_home));
		if (account_home && !text_equal(account_home, caller()->home))
			APPEND(places, path_join(account_home, store->in_home));
		for (size_t i = 0; i < COUNT(base_folders); i++) {
			const char *rest = path_below(store->in_home, base_folders[i].in_home);

			if (rest)
				add_moved(&places, base_folders[i].variable, rest + 1);
		}
	}
	return places;
}

strings credential_stores_in_home(void)
{
	strings paths = { 0 };

	for (size_t i = 0; i < COUNT(stores); i++)
		if (stores[i].in_home)
			APPEND(paths, stores[i].in_home);
	return paths;
}

/* With its links resolved, or NULL. A folder of the caller's that bars the way goes to `shut`. */
static const char *resolve(const char *path, strings *shut)
{
	char reached[PATH_MAX] = "";
	struct stat about;

	if (realpath(path, reached))
		return pool_copy(reached);
	/* glibc leaves the first name that it could not look at. */
	if (errno == EACCES && reached[0] == '/') {
		const char *folder = path_parent(pool_copy(reached));

		if (stat(folder, &about) < 0 || about.st_uid == geteuid())
			APPEND(*shut, folder);
	}
	return NULL;
}

/* Managers of dotfiles link each file, such as ~/.ssh/id_ed25519, into a folder of their own. */
static void add_linked_files(strings *found, const char *store, strings *shut)
{
	autoclosedir DIR *listing = open_listing(AT_FDCWD, store);
	const struct dirent *entry;
	struct stat about;

	for (int seen = 0; listing && seen < ENTRIES_MOST && (entry = next_entry(listing));
	     seen++) {
		const char *file = entry->d_type == DT_LNK
					   ? resolve(path_join(store, entry->d_name), shut)
					   : NULL;

		if (file && !path_within(file, store) && stat(file, &about) == 0 &&
		    S_ISREG(about.st_mode) && about.st_uid == geteuid() &&
		    !path_within(file, "/nix"))
			APPEND(*found, file);
	}
}

strings credential_stores(strings *shut)
{
	strings found = { 0 };

	FOR_EACH (place, credential_places()) {
		mode_t mode = file_mode(AT_FDCWD, *place, 0);
		bool may_be_one = mode ? S_ISDIR(mode) || S_ISREG(mode) : errno == EACCES;
		const char *store = may_be_one ? resolve(*place, shut) : NULL;

		/* A link or a variable may name the home itself. */
		if (!store || path_within(caller()->home, store))
			continue;
		APPEND(found, store);
		if (!S_ISREG(mode))
			add_linked_files(&found, store, shut);
	}
	strings_sort_unique(&found);
	return found;
}
