#include "worktree/in_place/operation_check.h"

#include "base/text.h"
#include "common/patterns.h"
#include "worktree/lists.h"

enum { ABBREVIATION_LEAST = 4, REF_LIST_FIELDS = 3 };

struct check {
	const struct repository *source;
	const struct operation *before;
	strings steps;	 /* each line of the user's lists of steps, done or not; sorted */
	strings commits; /* that those pick, as they are spelled there; sorted */
	strings labels;	 /* that those make, as refs; sorted */
};

static strings lines_of(const struct state_file *file)
{
	return text_lines(file ? file->text : NULL);
}

/* The commit of a step that does nothing but apply or leave out that commit; else NULL. */
static const char *picked_by(const char *step)
{
	static const char *const verbs[] = { "pick ",	  "p ",	       "reword ", "r ",
					     "edit ",	  "e ",	       "squash ", "s ",
					     "fixup -C ", "fixup -c ", "fixup ",  "f ",
					     "drop ",	  "d ",	       "revert " };

	for (size_t i = 0; i < COUNT(verbs); i++) {
		const char *rest = text_after(step, verbs[i]);
		size_t digits = rest ? strspn(rest, TEXT_HEX) : 0;

		if (digits >= ABBREVIATION_LEAST && (!rest[digits] || rest[digits] == ' '))
			return pool_slice(rest, digits);
	}
	return NULL;
}

static void learn_steps(struct check *check)
{
	FOR_EACH (file, check->before->files) {
		if (text_after(file->name, LABELS))
			APPEND(check->labels, file->name);
		if (state_kind_of(file->name)->rule == STATE_TODO)
			strings_extend(&check->steps, lines_of(file).items);
	}
	FOR_EACH (step, check->steps) {
		const char *commit = picked_by(*step);
		const char *label = text_after(*step, "label ");

		if (commit)
			APPEND(check->commits, commit);
		if (label || (label = text_after(*step, "l ")))
			APPEND(check->labels,
			       pool_format(LABELS "%.*s", (int)strcspn(label, " \t\r"), label));
	}
	strings_sort_unique(&check->steps);
	strings_sort_unique(&check->commits);
	strings_sort_unique(&check->labels);
}

/*
 * Not a commit of the task's own either: to pick it would write files, such as a hook, that no
 * review has seen.
 */
static bool is_users_step(const struct check *check, const char *step)
{
	const char *commit = picked_by(step);

	return strings_contain(check->steps, step) || text_equal(step, "break") ||
	       (commit && strings_contain(check->commits, commit));
}

/* Comments go, since which character begins one is a setting. */
static const char *check_steps(const struct check *check, const struct state_file *file)
{
	strings kept = { 0 };

	FOR_EACH (line, lines_of(file)) {
		if (is_users_step(check, *line))
			APPEND(kept, pool_format("%s\n", *line));
		else if (**line != '#')
			return NULL;
	}
	return text_join(kept, "");
}

/* What follows a value in git's quoting for a shell, or NULL. */
static const char *skip_quoted(const char *text)
{
	while (*text == '\'') {
		text += 1 + strcspn(text + 1, "'\n");
		if (*text++ != '\'')
			return NULL;
		if (!text_after(text, "\\'") && !text_after(text, "\\!"))
			return text;
		text += 2;
	}
	return NULL;
}

/* Git parses this file, but scripts and hooks still have a shell read it. */
static bool is_author_script(const char *text)
{
	static const char *const starts[] = { "GIT_AUTHOR_NAME=", "\nGIT_AUTHOR_EMAIL=",
					      "\nGIT_AUTHOR_DATE=" };

	for (size_t i = 0; i < COUNT(starts) && text; i++) {
		text = text_after(text, starts[i]);
		text = text ? skip_quoted(text) : NULL;
	}
	return text && text_equal(text, "\n");
}

/* `git am` can be told to apply it again, so it is the end of one of the user's mails, or empty. */
static const char *check_patch(const struct check *check, const char *patch)
{
	FOR_EACH (file, check->before->files)
		if (state_kind_of(file->name)->rule == STATE_IDENTITY &&
		    text_ends_with(file->text, patch))
			return patch;
	return "";
}

/* For each ref its name, where it was and where it is to go. */
static bool parse_ref_list(const struct repository *source, const struct state_file *file,
			   operation_refs *refs)
{
	strings lines = lines_of(file);

	for (size_t i = 0; i + REF_LIST_FIELDS <= lines.count; i += REF_LIST_FIELDS) {
		struct operation_ref ref = { .name = lines.items[i],
					     .from = lines.items[i + 1],
					     .to = lines.items[i + 2] };

		if (!text_after(ref.name, "refs/") || strpbrk(ref.name, " \t\r") ||
		    !repository_is_object_name(source, ref.from) ||
		    !repository_is_object_name(source, ref.to))
			return false;
		APPEND(*refs, ref);
	}
	return lines.count % REF_LIST_FIELDS == 0;
}

static const char *check_ref_list(const struct check *check, const struct state_file *file)
{
	operation_refs users = { 0 };
	operation_refs tasks = { 0 };
	strings known = { 0 };
	strings kept = { 0 };

	if (!parse_ref_list(check->source, operation_file(check->before, file->name), &users) ||
	    !parse_ref_list(check->source, file, &tasks))
		return NULL;
	FOR_EACH (ref, users)
		APPEND(known, pool_format("%s\n%s\n", ref->name, ref->from));
	strings_sort_unique(&known);
	FOR_EACH (ref, tasks) {
		const char *start = pool_format("%s\n%s\n", ref->name, ref->from);

		if (!strings_contain(known, start))
			return NULL;
		APPEND(kept, pool_format("%s%s\n", start, ref->to));
	}
	return text_join(kept, "");
}

/* Not any word: git would follow a "ref: ..." in MERGE_HEAD. Digits are hexadecimal too. */
static bool are_plain_words(const char *text)
{
	FOR_EACH (word, text_words(text))
		if (!text_made_of(*word, TEXT_HEX) && !name_matches(*word, "no-ff fixup squash t"))
			return false;
	return !text[0] || text_made_of(text, TEXT_LOWER TEXT_DIGITS "- \n");
}

/* The text for the user's file, or NULL if the task's is not acceptable. */
static const char *check_file(const struct check *check, const struct state_file *file)
{
	const char *text = file->text;

	switch (state_kind_of(file->name)->rule) {
	case STATE_TEXT:
		return text;
	case STATE_OBJECT:
		text = text_trim(pool_copy(text));
		return repository_is_object_name(check->source, text) &&
				       (!text_after(file->name, LABELS) ||
					strings_contain(check->labels, file->name))
			       ? pool_format("%s\n", text)
			       : NULL;
	case STATE_WORDS:
		return are_plain_words(text) ? text : NULL;
	case STATE_AUTHOR:
		return is_author_script(text) ? text : NULL;
	case STATE_TODO:
		return check_steps(check, file);
	case STATE_PATCH:
		return check_patch(check, text);
	case STATE_LABEL_LIST:
		/* Git deletes each ref in this list. */
		return list_without(lines_of(file), check->labels).count ? NULL : text;
	case STATE_REF_LIST:
		return check_ref_list(check, file);
	case STATE_USERS:
	case STATE_IDENTITY:
		break;
	}
	return NULL;
}

static bool is_users(const char *name)
{
	enum state_rule rule = state_kind_of(name)->rule;

	return rule == STATE_USERS || rule == STATE_IDENTITY;
}

static bool is_same_operation(const struct operation *before, const struct operation *tasks)
{
	FOR_EACH (file, before->files)
		if ((state_kind_of(file->name)->rule == STATE_IDENTITY ||
		     text_equal(file->name, before->kind->sign)) &&
		    !state_files_equal(file, operation_file(tasks, file->name)))
			return false;
	return before->kind == tasks->kind;
}

/* A folder that the user's state lacks would be a second operation, with none of its options. */
static bool has_a_place(const struct operation *before, const char *name)
{
	const char *slash = strchr(name, '/');

	if (!slash || text_after(name, LABELS))
		return true;
	FOR_EACH (file, before->files)
		if (strncmp(file->name, name, (size_t)(slash - name) + 1) == 0)
			return true;
	return false;
}

int operation_check(const struct repository *source, const struct operation *before,
		    const struct operation *tasks, struct operation *after, struct error *err)
{
	struct check check = { .source = source, .before = before };

	*after = (struct operation){ 0 };
	if (!tasks->kind)
		return 0;
	if (!is_same_operation(before, tasks))
		return fail(err, "the task ended in the middle of %s of its own",
			    tasks->kind->name);
	learn_steps(&check);
	FOR_EACH (file, before->files)
		if (is_users(file->name))
			APPEND(after->files, *file);
	FOR_EACH (file, tasks->files) {
		struct state_file accepted = *file;

		if (is_users(file->name))
			continue;
		if (!state_files_equal(file, operation_file(before, file->name))) {
			accepted.text =
				has_a_place(before, file->name) ? check_file(&check, file) : NULL;
			if (!accepted.text)
				return fail(err, "the task put something of its own into %.200s",
					    file->name);
			accepted.size = strlen(accepted.text);
		}
		APPEND(after->files, accepted);
	}
	operation_complete(after);
	return 0;
}

static const char *value_of_rebase(const struct operation *operation, const char *name)
{
	return operation_value(operation, pool_format("rebase-merge/%s", name))
		       ?: operation_value(operation, pool_format("rebase-apply/%s", name));
}

const char *operation_branch(const struct operation *operation)
{
	const char *name = value_of_rebase(operation, "head-name");

	return name && text_after(name, "refs/heads/") && !strpbrk(name, " \t\r\n") ? name : NULL;
}

operation_refs operation_list_refs(const struct repository *source,
				   const struct operation *operation)
{
	const struct operation_ref branch = { .name = operation_branch(operation),
					      .from = value_of_rebase(operation, "orig-head") };
	operation_refs refs = { 0 };

	if (branch.name && repository_is_object_name(source, branch.from))
		APPEND(refs, branch);
	parse_ref_list(source, operation_file(operation, "rebase-merge/update-refs"), &refs);
	return refs;
}

strings operation_list_objects(const struct repository *source, const struct operation *operation)
{
	strings objects = { 0 };

	FOR_EACH (file, operation->files) {
		enum state_rule rule = state_kind_of(file->name)->rule;
		strings words =
			rule == STATE_OBJECT || rule == STATE_WORDS || rule == STATE_REF_LIST
				? text_words(file->text)
				: (strings){ 0 };

		FOR_EACH (word, words)
			if (repository_is_object_name(source, *word))
				APPEND(objects, *word);
	}
	return strings_sorted(objects);
}
