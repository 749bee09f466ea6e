#include "worktree/git_order.h"

#include "base/wire.h"

#define KIND "git job"

static void wire_worktree(struct wire *wire, struct worktree *worktree)
{
	WIRE(wire, worktree->source.top);
	WIRE(wire, worktree->source.superproject);
	WIRE(wire, worktree->source.object_format);
	WIRE(wire, worktree->stores);
	WIRE(wire, worktree->run_id);
	WIRE(wire, worktree->branch);
	WIRE(wire, worktree->base);
	WIRE(wire, worktree->previous);
	WIRE(wire, worktree->in_place);
	WIRE(wire, worktree->head_ref);
	WIRE(wire, worktree->snapshot.withheld_filters);
	WIRE_NUMBER(wire, worktree->negotiation.round);
	WIRE(wire, worktree->negotiation.commits);
	WIRE(wire, worktree->negotiation.shallow);
	WIRE(wire, worktree->negotiation.is_partial);
	WIRE(wire, worktree->underlay.layers);
	WIRE(wire, worktree->underlay.has_work);
	WIRE_NUMBER(wire, worktree->underlay.copied_from);
	WIRE_NUMBER(wire, worktree->underlay.copied_until);
	WIRE_NUMBER(wire, worktree->number);
	WIRE(wire, worktree->module);
	WIRE(wire, worktree->place);
}

static void wire_link(struct wire *wire, struct saved_link *link)
{
	WIRE(wire, link->path);
	WIRE(wire, link->commit);
}

static void wire_question(struct wire *wire, struct question *question)
{
	WIRE_NUMBER(wire, question->action);
	WIRE(wire, question->path);
	WIRE(wire, question->labels);
	wire_require(wire, question->action < ACTIONS && question->path);
}

static void wire_order(struct wire *wire, struct git_order *order, struct worktree *worktree)
{
	WIRE_NUMBER(wire, order->kind);
	wire_require(wire, order->kind < GIT_JOB_KINDS);
	wire_worktree(wire, worktree);
	WIRE(wire, order->without_files);
	WIRE(wire, order->subfolder);
	WIRE(wire, order->hidden);
	WIRE(wire, order->staged);
	WIRE(wire, order->carried);
	WIRE(wire, order->outdated);
	WIRE(wire, order->all_are_outdated);
	WIRE(wire, order->given);
	WIRE_NUMBER(wire, order->found);
	WIRE(wire, order->found_commit);
	WIRE(wire, order->other_branch);
	WIRE_NUMBER(wire, order->ended);
	WIRE_LIST(wire, order->links, wire_link);
	WIRE(wire, order->modules);
	WIRE(wire, order->home);
	WIRE(wire, order->previous_is_merged);
	WIRE(wire, order->command);
	WIRE(wire, order->is_process);
	WIRE_LIST(wire, order->asked, wire_question);
	WIRE(wire, order->refs);
	WIRE(wire, order->theirs);
}

int git_order_write(const struct git_order *order, struct error *err)
{
	struct wire wire = wire_writer(KIND);
	struct git_order copy = *order;
	struct worktree worktree = order->worktree ? *order->worktree : (struct worktree){ 0 };

	wire_order(&wire, &copy, &worktree);
	return wire_seal(&wire, err);
}

int git_order_read(int file, struct git_order *order, struct error *err)
{
	struct wire wire = wire_reader(KIND, file);
	struct worktree *worktree = pool_zeroed(sizeof *worktree);

	*order = (struct git_order){ .worktree = worktree };
	wire_order(&wire, order, worktree);
	return wire_finish(&wire, err);
}
