package chaos

import "testing"

func TestTransformCheckerTellsEachFault(t *testing.T) {
	at := func(offset int64) Position { return Position{0, offset} }
	source := []Record{{at(0), "a", 7, false}, {at(1), "a", 7, false}, {at(2), "a", 7, true}}
	first, second, third := Output{at(0), 0, 7}, Output{at(0), 1, 7}, Output{at(1), 0, 7}
	letter := DeadLetter{Position: at(2), Checksum: 7}
	for name, c := range map[string]struct {
		outputs []Output
		letters []DeadLetter
		want    TransformReport
	}{
		"sound":                  {[]Output{first, second, third}, []DeadLetter{letter}, TransformReport{}},
		"half of a record":       {[]Output{first, third}, []DeadLetter{letter}, TransformReport{Lost: 1}},
		"no dead letter":         {[]Output{first, second, third}, nil, TransformReport{Lost: 1}},
		"an output twice":        {[]Output{first, second, third, first}, []DeadLetter{letter}, TransformReport{Duplicates: 1}},
		"a dead letter twice":    {[]Output{first, second, third}, []DeadLetter{letter, letter}, TransformReport{Duplicates: 1}},
		"output and dead letter": {[]Output{first, second, third}, []DeadLetter{letter, {at(1), 7, 0}}, TransformReport{Duplicates: 1, HealthyDeadLetters: 1}},
		"swapped":                {[]Output{first, third, second}, []DeadLetter{letter}, TransformReport{OutOfOrder: 1}},
		"altered":                {[]Output{first, second, {at(1), 0, 8}}, []DeadLetter{letter}, TransformReport{Lost: 1, Corrupt: 1}},
	} {
		c.want.Records, c.want.DeadLetters = len(source), len(c.letters)
		if got := CheckTransform(source, c.outputs, c.letters, nil); got != c.want || (got.Err() == nil) != (name == "sound") {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
