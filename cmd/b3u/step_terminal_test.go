package main

import "testing"

const askingPlan = `Step: 1
Parent: none
UoW: U1
Date: 2026-01-05
Origin: a test

## (0) Status

## (1) Facts

## (2) Deliverables

2.1 Write a.txt.

## (5) Questions

Q-1-A Shout it? LEAN: no
Q-1-B In which language? LEAN: English
Q-1-C How often?
`

func TestLeavingTheRatifyPromptRatifiesNothing(t *testing.T) {
	for typed, code := range map[string]int{"n\n": 1, "\x04": 3, "\x03": 130} {
		dir := workspaceWith(t, map[string]string{"steps/step.1.txt": askingPlan + "\n## (6) End\n"})
		s := onTerminal(t, dir, nil, "ratify", "1", "--answer", "Q-1-A=a", "--answer", "Q-1-B=b", "--answer", "Q-1-C=c")
		s.answer("Ratify step.1?", typed)
		s.ends(code)
		fileHas(t, dir, "steps/step.1.txt", askingPlan)
	}
}

func TestAPersonCanPlayEveryPartOfAStep(t *testing.T) {
	const end = "=== END OF REPLY"
	dir, human := t.TempDir(), []string{"B3U_PROVIDER=human", "NO_COLOR=1"}
	reply := func(s *session, text string) {
		s.answer("[user]", "")
		s.answer(end, text+end+"\n")
	}
	s := onTerminal(t, dir, human, "draft", "U1", "a title", "an intent")
	reply(s, askingPlan)
	s.ends(0)
	s = onTerminal(t, dir, human, "ratify", "1", "--amend", "add a lean")
	reply(s, askingPlan+"\n## (6) Acceptance\n\n- [ ] It is there.\n")
	s.answer("+- [ ] It is there.", "")
	s.ends(0)

	s = onTerminal(t, dir, human, "ratify", "1")
	s.answer("2.1 Write a.txt.", "")
	s.answer("Enter for the LEAN:", "\n")
	s.answer("Enter for the LEAN:", "French\n")
	s.answer("Your answer:", "\n") // with no LEAN, Enter is no answer
	s.answer("Your answer:", "twice\n")
	s.answer("Ratify step.1?", "\n")
	s.answer("Ratify step.1?", "y\n")
	s.ends(0)
	fileHas(t, dir, "steps/step.1.txt", "Q-1-A: no\n  | Q-1-B: French\n  | Q-1-C: twice\n")

	s = onTerminal(t, dir, human, "execute", "1", "--yes")
	reply(s, "a.txt\none\n")
	s.ends(0)
	s = onTerminal(t, dir, human, "verify", "1")
	s.answer("meet the plan?", "n\n")
	s.answer("What is wrong?", "too short\n")
	s.ends(1)
	fileHas(t, dir, "steps/step.1.txt", "too short")
	s = onTerminal(t, dir, human, "verify", "1", "--review")
	reply(s, "PASS\n")
	s.answer("meet the plan?", "y\n")
	s.ends(0)
	s = onTerminal(t, dir, human, "close", "1")
	s.answer("Close step.1?", "y\n")
	s.answer("step.1 is CLOSED", "")
	s.ends(0)

	s = onTerminal(t, dir, human, "ask", "go on", "a.txt")
	reply(s, "a.txt\ntwo\n")
	s.answer("Approve?", "y\n")
	s.ends(0)
	fileHas(t, dir, "a.txt", "two")
}
