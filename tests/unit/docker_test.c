#include "tests/unit/unit.h"

#include "cli/docker/docker.h"
#include "common/caller.h"
#include "policy/parser.h"

#define START "--image i --writable-root "
#define END "--tty=false --no-workspace --"

/* Stands in for git: a checkout tracks its top, and folders named "src". */
static bool is_tracked(const char *top, const char *folder)
{
	return text_equal(top, folder) || text_ends_with(folder, "/src");
}

static struct bind_plan plan;

/* cordon's words for Docker's, or "refused: " and why. In both, '' is the empty word. */
static const char *translated(const char *line)
{
	strings words = text_split(line, strlen(line), ' ');
	struct docker_request request;
	struct error err;

	FOR_EACH (word, words)
		*word = text_equal(*word, "''") ? "" : *word;
	if (docker_translate(words.items, &request, &err) < 0 ||
	    (!request.help && request.command->describes_container &&
	     binds_plan(&request, is_tracked, &plan, &err) < 0))
		return pool_format("refused: %s", err.text);
	words = docker_words(&request);
	FOR_EACH (word, words)
		*word = (*word)[0] ? *word : "''";
	return request.help ? "help" : text_join(words, " ");
}

/* For flags that leave the start and the end of the line as they are. */
static void assert_flags(const char *flags, const char *native)
{
	assert_string_equal(translated(pool_format("run %s i", flags)),
			    pool_format(START "%s%s" END, native, native[0] ? " " : ""));
}

static void assert_refused(const char *line, const char *reason)
{
	assert_contains(translated(line), "refused: ");
	assert_contains(translated(line), reason);
}

TEST(dockers_flags_are_read_in_pflags_syntax)
{
	static const char *const cases[][2] = {
		{ "run -itd i", START "--tty --interactive --detach --no-workspace --" },
		{ "run -it=false i", START "--tty=false --interactive --no-workspace --" },
		{ "run -t -i=1 --tty=F --interactive=0 i", START END },
		{ "run -teX=1 -e=Y=2 -e -z --env=W i",
		  START "--env X=1 --env Y=2 --env -z --env W --tty --no-workspace --" },
		{ "run -p80:81 -hbox i", START "--publish 80:81 --hostname box " END },
		{ "run i -t --rm -- x", START END " -t --rm -- x" },
		{ "container run -- i -- x", START END " -- x" },
		{ "run --read-only i", "--image i --writable-root=false " END },
		{ "run --help --privileged", "help" },
		{ "ps -h", "help" },
		{ "-D --log-level=error -c default --config /c run i", START END },
		{ "stop a -t 3 b -s=INT", "--timeout 3 --signal INT -- a b" },
		{ "logs -ftn5 a", "--follow=true --timestamps=true --tail 5 -- a" },
		{ "exec -ie A=1 -w /x a -- -t",
		  "--workdir /x --env A=1 --tty=false --interactive -- a -- -- -t" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_string_equal(translated(cases[i][0]), cases[i][1]);
}

TEST(each_flag_of_docker_run_becomes_cordons)
{
	static const char *const cases[][2] = {
		{ "--rm --rm=false", "--rm=true --rm=false" },
		{ "--name n -u 1:2 -w /w", "--name n --user 1:2 --chdir /w" },
		{ "--name= -u '' -w '' --entrypoint ''", "--entrypoint ''" },
		{ "--network none --net=bridge", "--network none" },
		{ "-m 1G --memory-swap -1 --cpus .5", "--cpus .5 --memory 1G" },
		{ "--cpu-quota 50000", "--cpus 0.500" },
		{ "--cpu-period 1000 --cpu-quota 2500", "--cpus 2.500" },
		{ "--log-driver local --log-opt max-size=1m --log-opt max-file=3 --log-opt tag=x",
		  "--log-size 3145728" },
		{ "--storage-opt size=2g", "--disk-limit 2g" },
		{ "--add-host h:host-gateway", "--add-host h:127.0.0.1" },
		{ "-p 80 -p 0:81 -p 127.0.0.1::82 -p 5-6",
		  "--publish 80 --publish 81 --publish 127.0.0.1::82 --publish 5 --publish 6" },
		{ "--expose 80 --group-add docker -c 512 --init=false --cap-add cap_chown", "" },
		{ "-P --expose 7-8 --expose 9/udp -p 1:7",
		  "--publish 1:7 --publish-all --publish 8/tcp" },
		{ "-l a=b -q --dry-run", "--label a=b --quiet --dry-run" },
		{ "-p [::1]:1-2:5-6/TCP", "--publish [::1]:1:5 --publish [::1]:2:6" },
		{ "-p :8:9 -p 0.0.0.0:1:2", "--publish 8:9 --publish 0.0.0.0:1:2" },
		{ "--device /dev/a:/dev/a:rwm --device gpu", "--device /dev/a --device gpu" },
		{ "--tmpfs /a:rw,exec,nosuid --mount type=tmpfs,dst=/b",
		  "--tmpfs /a --tmpfs /b:noexec" },
		{ "--tmpfs /a:size=1k --mount type=tmpfs,dst=/b,tmpfs-size=2k",
		  "--tmpfs /a:size=1024,noexec --tmpfs /b:size=2048,noexec" },
		{ "--security-opt seccomp=a:b --security-opt seccomp:c",
		  "--seccomp a:b --seccomp c" },
		{ "--security-opt no-new-privileges --security-opt no-new-privileges:true", "" },
		{ "--init --cap-drop ALL --privileged=false --restart no --ipc private", "" },
		{ "--allow a --setenv B -c --timeout=1m --strict-read --in-place=no",
		  "--allow a --setenv B -c --timeout=1m --strict-read --in-place=no" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_flags(cases[i][0], cases[i][1]);
}

TEST(no_flag_of_docker_run_is_passed_to_an_option_that_cordon_lacks)
{
	for (const struct docker_flag *flag = docker_run_flags; flag->name; flag++) {
		const char *name = flag->native ? flag->native : flag->name;
		const struct option *option = options_find(policy_options, name);

		if (flag->take != flag_pass && flag->take != flag_pass_if_set && !flag->native)
			continue;
		if (!option || !option->value_name != !flag->value_name)
			fail_msg("cordon has no such --%s", name);
	}
}

TEST(what_docker_has_and_cordon_lacks_is_refused_by_name)
{
	static const char *const cases[][2] = {
		{ "run --sysctl=a=2 i", "--sysctl is not supported" },
		{ "run -ita stdall i", "STDIN, STDOUT or STDERR" },
		{ "logs --allow x a", "--allow is not supported" },
		{ "run --rm=maybe i", "--rm: write true or false" },
		{ "run --name", "--name needs a value" },
		{ "run --setenv A", "--setenv needs NAME VALUE" },
		{ "run --rm", "write 'docker run [OPTIONS] IMAGE" },
		{ "run --stop-signal NONE i", "a signal's name" },
		{ "run -v /dev/null:/a i", "--hide PATH" },
		{ "run --restart always:3 i", "on-failure:N" },
		{ "run --network backend i", "--allow" },
		{ "run --device /dev/a:/dev/b i", "keeps its path" },
		{ "run --device /dev/a:/dev/a:r i", "keeps its path" },
		{ "run --security-opt label=level:s0 i", "not supported" },
		{ "run -w here i", "absolute" },
		{ "run -p 80: i", "HOST:]INNER" },
		{ "run --expose 0 i", "FIRST-LAST" },
		{ "run --runtime runsc i", "cordon is the runtime" },
		{ "run -p 53:53/udp i", "only TCP" },
		{ "run -p 1-3:1-2 i", "one length" },
		{ "run -p 1-101:1-101 i", "at most 100" },
		{ "run -v a/b:/d i", "a volume's name" },
		{ "run -v data:/d -v /d/ i", "mounted twice" },
		{ "run -v /a:/d:nocopy i", "nocopy is for a volume" },
		{ "run --mount src=data,dst=/d,volume-opt=o=bind i", "volume-opt" },
		{ "volume create -d nfs data", "the only driver" },
		{ "run -v /d:ro i", "takes no mode" },
		{ "run -v :/d i", "SOURCE:DEST" },
		{ "run -v /a:b i", "absolute" },
		{ "run -v /a:/b/.. i", "below /" },
		{ "run -v /a:/b:ro,rw i", "one of ro and rw" },
		{ "run -v /a:/b:shared i", "'shared'" },
		{ "run -v /a:/b -v /c:/b/ i", "/b is mounted twice" },
		{ "run --tmpfs /a:rw,suid i", "'suid'" },
		{ "run --mount src=/a,dst=/b i", "type=bind" },
		{ "run --mount type=image,src=a,dst=/b i", "type=volume or type=tmpfs" },
		{ "run --mount type=bind,dst=/b i", "the source" },
		{ "run --mount type=bind,src=/a,dst=/b,readOnly=yes i", "true or false" },
		{ "run --mount type=tmpfs,dst=/b,tmpfs-size=big i", "a size such as" },
		{ "run --mount type=bind,src=\"/a\" i", "whole field" },
		{ "run --mount \"type=bind i", "whole field" },
		{ "run --image other i", "--image follows from" },
		{ "run --in-place i", "none is mounted" },
		{ "rm -- --force a", "'--force' is no name" },
		{ "build .", "builds no images" },
		{ "container rename a", "'docker container rename'" },
		{ "compose up", "single containers" },
		{ "system prune -af", "'docker system prune' is not supported; there are" },
		{ "-H tcp://far ps", "no Engine API" },
		{ "--context=far ps", "--context is not supported" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_refused(cases[i][0], cases[i][1]);
}

TEST(dockers_env_file_is_taken_literally_and_before_any_env)
{
	const char *good = unit_file("env", "\xef\xbb\xbf# a\r\n\n \tA=\"x\" # y \r\nB\nC==");
	const char *bad = unit_file("env", "A=1\nexport hunter2=3\n");

	assert_flags(pool_format("-e A=2 --env-file %s", good),
		     "--env A=\"x\" # y  --env B --env C== --env A=2");
	assert_refused(pool_format("run --env-file %s i", bad), "line 2");
	assert_null(strstr(translated(pool_format("run --env-file %s i", bad)), "hunter2"));
	replace_file(AT_FDCWD, bad, "# a\rA=1\r");
	assert_refused(pool_format("run --env-file %s i", bad), "CR alone");
}

static const char *new_folder(const char *top, const char *name)
{
	assert_int_equal(make_folders(path_join(top, name), 0700), 0);
	return path_resolve(path_join(top, name));
}

TEST(a_writable_bind_is_guarded_and_a_whole_checkout_becomes_the_workspace)
{
	const char *top = path_parent(new_folder(unit_folder(), ".git"));
	const char *other = path_parent(new_folder(unit_folder(), ".git"));
	const char *inner = path_parent(new_folder(other, "inner/.git"));
	const char *odd = new_folder(top, "a,\"b:c");

	new_folder(top, "src");
	assert_string_equal(translated(pool_format("run -v %s/src/:/b:z,rw i", top)),
			    pool_format(START "--tty=false --guarded-bind %s/src /b --", top));
	assert_string_equal(plan.checkout, top);
	translated(pool_format("run -v %s/src:/a -v %s:/b -v %s:/c -v %s:/d i", top, inner, other,
			       top));
	assert_string_equal(plan.checkout, other);
	assert_contains(translated(pool_format("run -v %s:/a:ro i", top)),
			pool_format("--ro-bind %s /a --no-workspace", top));
	assert_contains(
		translated(pool_format("run --mount Type=bind,\"src=%s/a,\"\"b:c\",dst=/a i", top)),
		pool_format("--guarded-bind %s /a --no-workspace", odd));
	assert_contains(translated("run --mount type=bind,src=.,target=/a,ro i"),
			pool_format("--ro-bind %s /a", caller()->directory));
	assert_refused(pool_format("run -v %s/.git:/a i", top), "never writable");
	assert_refused(pool_format("run -v %s/.git/hooks:/a i", top), "never writable");
}

TEST(only_dash_v_makes_a_missing_source)
{
	const char *missing = path_join(unit_folder(), "a/b");

	assert_contains(translated(pool_format("run -v %s:/a i", missing)), "--guarded-bind");
	assert_string_equal(text_join(plan.missing, " "), missing);
	assert_refused(pool_format("run --mount type=bind,src=%s,dst=/a i", missing),
		       "does not exist");
}
