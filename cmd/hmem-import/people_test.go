package main

import (
	"path/filepath"
	"testing"

	"hmem-import/internal/testkit"
)

func TestPeopleAreCountedAndTeammatesMarkedWhereverACandidateShows(t *testing.T) {
	t.Parallel()
	const pnpm, tabs, mail = "Always use pnpm for installs.", "Always indent with tabs.", "Always send reports to ann@example.com first."
	repo := newSharedRepository(t, map[string]string{"AGENTS.md": "# Shop\n"})
	repo.share("Ann", pnpm, mail)
	repo.share("Mia", pnpm)
	repo.share("Ben *b* [x](y) #1", pnpm)
	mia := repo.computer("Mia")
	repo.say(mia, pnpm)
	for range 5 {
		repo.say(mia, tabs)
	}
	repo.share("Ben *b* [x](y) #1", "please fix the cart", pnpm)
	mia.sh(`git fetch -q`)

	expectInOrder(t, mia.sh(`hmem-import distill --team --dry-run --json | jq -c '[.candidates[].people], [.candidates[0].evidence[] | [.teammate, .author]]'`),
		"[3,1,1]", `[[true,"Ben *b* [x](y) #1"],[null,null],[true,"Ben *b* [x](y) #1"],[null,null],[true,"Ann"]]`)
	expectInOrder(t, mia.sh(`hmem-import distill --team`), "Your team keeps saying:", "3 people", pnpm, "1 person", tabs, "Said in one session:", "teammate Ann")
	repo.say(mia, tabs)
	mia.sh(`hmem-import distill`)

	expectInOrder(t, mia.sh(`cat "$(hmem-import inbox path)"`), pnpm, "Said by 3 people in 5 sessions", `teammate Ben \*b\* \[x`, "teammate Ann, pi", tabs, "Said in 6 sessions")
	expectInOrder(t, mia.sh(`hmem-import inbox list | tr -s ' '`), "PEOPLE SESSIONS", " 3 5 project - "+pnpm, " 1 6 project - "+tabs)
	expectInOrder(t, mia.sh(`hmem-import hook candidates --agent pi`), `"people":3`, `"teammate":true`, tabs)
	expectInOrder(t, mia.sh(`hmem-import why pnpm`), "Said by 3 people.", "teammate Ann, pi")

	text := mia.sh(`hmem-import inbox list --json | jq -r '.candidates[].id' | xargs hmem-import inbox approve --to agents-md >&2
		hmem-import promote --yes >&2; hmem-import describe`)
	expectInOrder(t, text, "by 3 people in 5 sessions", `From a teammate's session (Ben \*b\* \[x`, "> "+pnpm)
	expectNone(t, text, "@", "example.com", "#1")
	expectInOrder(t, mia.sh(`hmem-import why pnpm`), "Said by 3 people.", "teammate Ann, pi", "You approved")
}

func TestATeamsAuditRanksByPeopleAndLeavesTheUsersOwnAlone(t *testing.T) {
	t.Parallel()
	const pnpm, tabs, squash, brief = "Always use pnpm for installs.", "Always indent with tabs.", "Always squash commits.", "Always answer briefly."
	repo := newSharedRepository(t, map[string]string{"AGENTS.md": "- " + tabs + "\n- " + squash + "\n- " + pnpm + "\n"})
	for _, name := range []string{"Ann", "Ben", "Cy"} {
		repo.share(name, pnpm, brief)
	}
	repo.share("Ann", "Never squash commits.")
	mia := repo.computer("Mia")
	for range 5 {
		repo.say(mia, tabs)
	}
	testkit.WriteFile(t, filepath.Join(mia.home, ".pi/agent/AGENTS.md"), "- "+brief+"\n")
	mia.sh(`touch -t 202601010000 ~/.pi/agent/AGENTS.md`)
	alone := mia.sh(`hmem-import audit --json`)

	expectInOrder(t, mia.sh(`hmem-import audit --team --json | jq -c '.rules[] | [.text, .people, .verdict]'`),
		pnpm+`",3,"not working"`, tabs+`",1,"not working"`, brief+`",0,null`)
	expectInOrder(t, mia.sh(`hmem-import audit --team --html ~/page.html`),
		pnpm, "NOT WORKING, 3 people", "teammate Ann", tabs, "NOT WORKING, 1 person", "1 person has said otherwise in 1 session, last by teammate Ann")
	expectInOrder(t, mia.sh(`cat ~/page.html`), "said by 3 people", pnpm, "teammate Ann")
	proposed := mia.sh(`hmem-import audit --team --propose --dry-run --json | jq -c '.proposed[].text'`)
	expectInOrder(t, proposed, pnpm, tabs)
	expectNone(t, proposed, "squash")

	if after := mia.sh(`hmem-import distill --team >&2; hmem-import audit --json`); after != alone {
		t.Errorf("the audit was:\n%s\nand after the team's it is:\n%s", alone, after)
	}
}

func TestWhatOnlyTheUsersOwnFilesSayIsStillProposedForTheTeam(t *testing.T) {
	t.Parallel()
	const pnpm, tabs, squash, brief = "Always use pnpm for installs.", "Always indent with tabs.", "Always squash commits.", "Always answer briefly."
	repo := newSharedRepository(t, map[string]string{"AGENTS.md": "- " + squash + "\n", ".gitignore": "CLAUDE.local.md\n"})
	repo.share("Ann", pnpm, tabs, squash)
	mia := repo.computer("Mia")
	repo.say(mia, pnpm, brief)
	testkit.WriteFile(t, filepath.Join(mia.home, ".pi/agent/AGENTS.md"), "- "+pnpm+"\n- "+brief+"\n")
	testkit.WriteFile(t, filepath.Join(mia.clone, "CLAUDE.local.md"), "- "+tabs+"\n")

	listed := mia.sh(`{ hmem-import distill; hmem-import distill --team; hmem-import distill; } >&2
		hmem-import inbox list --json | jq -c '.candidates[] | [.text, .people, .relation]'`)
	expectInOrder(t, listed, pnpm+`",2,"distinct"`, tabs+`",1,"distinct"`)
	expectNone(t, listed, squash, brief)
	written := mia.sh(`hmem-import inbox list --json | jq -r '.candidates[].id' | xargs hmem-import inbox approve --to agents-md >&2
		hmem-import promote --yes >&2; cat AGENTS.md`)
	expectInOrder(t, written, pnpm, tabs)
}
