package plan_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

var (
	owner     = owned.API{Dialect: "test", Kind: "App"}.Owner("shop", "db")
	secretRef = kube.SecretRef("shop", "db")
	ledgerRef = ledger.Ref(owner)
	inputRef  = kube.SecretRef("shop", "in")
	epoch     = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)
)

// scene is one owner with its cluster and its store, as plain data. It makes Snapshots and applies Decisions as the engine would.
type scene struct {
	*testing.T
	now, serverTime time.Time
	objects         map[kube.Ref]*kube.Object
	// readings is by key, with "@version" after it where one is named. Any other read is pending.
	readings map[string]pool.Reading
	progress plan.Progress
	// adjust, unless nil, changes each Snapshot last.
	adjust func(*plan.Snapshot)

	instance owned.Instance
	options  []option
	requests []rotation.Request
	past     plan.Past

	memory   plan.Memory
	computed map[string]any
	// writes gives each write a UID and a resourceVersion of its own.
	writes int
}

func newScene(t *testing.T, options ...option) *scene {
	return &scene{
		T: t, now: epoch, objects: map[kube.Ref]*kube.Object{}, readings: map[string]pool.Reading{}, progress: plan.Progress{Known: true},
		instance: owned.Instance{Owner: owner, UID: "first", Generation: 1, Created: epoch}, options: options,
	}
}

func (s *scene) setSpec(options ...option) {
	s.options = options
	s.instance.Generation++
	s.past.Observed = false
}

func (s *scene) request(texts ...string) {
	s.requests = nil
	for _, text := range texts {
		s.requests = append(s.requests, rotation.ParseRequest(text))
	}
}

func (s *scene) restart() {
	s.memory = plan.Memory{FirstSeen: s.now}
	s.computed = nil
}

func finishRollout(s *scene) { s.progress = plan.Progress{Known: true} }

func (s *scene) wait(d time.Duration) { s.now = s.now.Add(d) }

func (s *scene) remove(refs ...kube.Ref) {
	for _, ref := range refs {
		delete(s.objects, ref)
	}
}

// edit changes a Secret, which it creates if need be.
func (s *scene) edit(ref kube.Ref, change func(*kube.Object)) {
	object := cloneObject(s.objects[ref])
	if object == nil {
		object = &kube.Object{Meta: kube.Meta{Ref: ref}, Type: corev1.SecretTypeOpaque, Data: sensitive.Data{}}
	}
	change(object)
	s.put(object)
}

func (s *scene) setKey(ref kube.Ref, key, content string) {
	s.edit(ref, func(object *kube.Object) { object.Data[key] = sensitive.FromString(content) })
}

func (s *scene) put(object *kube.Object) {
	s.writes++
	object.Version = fmt.Sprint(s.writes)
	if object.UID == "" {
		object.UID = types.UID("uid-" + object.Version)
	}
	s.objects[object.Ref] = object
}

// key returns one key of the owner's Secret, or "" if that is absent.
func (s *scene) key(key string) string {
	if secret := s.objects[secretRef]; secret != nil {
		return string(secret.Data[key].Reveal())
	}
	return ""
}

func (s *scene) putInStore(key string, number int64, content string) {
	s.readings[key] = readingOf(number, content)
}

func readingOf(number int64, content string) pool.Reading {
	payload := store.Payload{Bytes: sensitive.FromString(content), Object: strings.HasPrefix(content, "{")}
	return pool.Reading{Known: true, Version: store.Version{ID: fmt.Sprint(number), Number: number, Payload: payload}}
}

func cloneObject(object *kube.Object) *kube.Object {
	if object == nil {
		return nil
	}
	clone := *object
	clone.Data = maps.Clone(object.Data)
	clone.Labels = maps.Clone(object.Labels)
	clone.Annotations = maps.Clone(object.Annotations)
	return &clone
}

// snapshot answers the requests so far. It shares no map with the scene, so two of them can be compared after one was used.
func (s *scene) snapshot(requests []plan.Request) *plan.Snapshot {
	recipe := &plan.Recipe{Instance: s.instance, Type: corev1.SecretTypeOpaque, Past: s.past, Requests: slices.Clone(s.requests)}
	recipe.Past.Revisions = maps.Clone(s.past.Revisions)
	for _, change := range s.options {
		change(recipe)
	}
	snapshot := &plan.Snapshot{
		Recipe: recipe, Now: s.now, ServerTime: s.serverTime,
		Secret: cloneObject(s.objects[secretRef]), Ledger: plan.DecodeLedger(cloneObject(s.objects[ledgerRef])),
		Progress: s.progress, Memory: s.memory, Computed: maps.Clone(s.computed), Answers: plan.NewAnswers(),
	}
	snapshot.Memory.Ledger = maps.Clone(s.memory.Ledger)
	for _, request := range requests {
		s.answer(request, snapshot)
	}
	if s.adjust != nil {
		s.adjust(snapshot)
	}
	return snapshot
}

func (s *scene) answer(request plan.Request, snapshot *plan.Snapshot) {
	answers := &snapshot.Answers
	switch request := request.(type) {
	case plan.ReadObject:
		answers.Objects[request.Ref] = plan.Answer[*kube.Object]{Value: cloneObject(s.objects[request.Ref])}
	case plan.ReadRemote:
		reading, known := s.readings[strings.TrimSuffix(request.Remote.Key+"@"+request.Version, "@")]
		reading.Pending = !known
		answers.Readings[request.Key()] = reading
	case plan.Compose:
		composition, err := snapshot.Recipe.Composer.Compose(s.Context(), nil)
		answers.Composed = &plan.Answer[plan.Composed]{Value: plan.Composed{Composition: composition}, Err: err}
	case plan.CheckCycle:
		answers.Cycle = &plan.Answer[struct{}]{}
	case plan.ConfirmOwner:
		answers.PredecessorKept = &plan.Answer[bool]{}
	case plan.ConfirmDeletion:
		answers.PredecessorDeleted = &plan.Answer[bool]{Value: true}
	default:
		s.Fatalf("the scene cannot answer %T", request)
	}
}

// wholeSnapshots compares every field, except for those that two Snapshots of one scene share.
var wholeSnapshots = cmp.Options{
	cmp.Exporter(func(reflect.Type) bool { return true }),
	cmp.FilterPath(func(path cmp.Path) bool { return sharedTypes.Has(path.Last().Type()) }, cmp.Ignore()),
}

var sharedTypes = sets.New(
	reflect.TypeFor[plan.Value](), reflect.TypeFor[render.Text](), reflect.TypeFor[plan.Composer](), reflect.TypeFor[plan.Syncer](),
	reflect.TypeFor[*plan.Unstored](), reflect.TypeFor[*plan.Published](), reflect.TypeFor[any](), reflect.TypeFor[error](),
)

// decide returns a Decision that has no requests left. It checks the properties that every Decision must have.
func (s *scene) decide() *plan.Decision {
	s.Helper()
	var requests []plan.Request
	for range 100 {
		snapshot := s.snapshot(requests)
		decision := plan.Decide(snapshot)
		if !cmp.Equal(snapshot, s.snapshot(requests), wholeSnapshots) {
			s.Fatal("Decide has changed its Snapshot")
		}
		if decision.Action != plan.Ask {
			s.checkNoValueIsShown(decision)
			return decision
		}
		requests = append(requests, decision.Requests...)
	}
	s.Fatal("Decide asks without end")
	return nil
}

// step applies one Decision, and describes it as in "Publish: create ledger, create Secret (Generated) => Ready".
func (s *scene) step() string {
	s.Helper()
	return s.apply(s.decide())
}

// settle applies Decisions until one has nothing to do, and describes that one.
func (s *scene) settle() string {
	s.Helper()
	for range 10 {
		writes, decision := s.writes, s.decide()
		description := s.apply(decision)
		if s.writes == writes && !asksForAnother(decision) {
			return description
		}
	}
	s.Fatal("the decisions do not come to an end")
	return ""
}

func asksForAnother(decision *plan.Decision) bool {
	return decision.Again || decision.AwaitsComputation || decision.Action == plan.Evict || decision.Action == plan.RemovePredecessor
}

func (s *scene) apply(decision *plan.Decision) string {
	s.Helper()
	s.compute(decision)
	s.memory.Unstored = decision.Unstored
	if decision.RememberLedger != nil {
		s.memory.Ledger = decision.RememberLedger
	}
	var effects []string
	for _, offer := range decision.Offers {
		s.readings[offer.Remote.Key] = pool.Reading{Known: true, Version: store.Version{ID: "1", Number: 1, Payload: offer.Payload}}
		effects = append(effects, "offer")
	}
	if decision.Intruder != nil {
		s.remove(decision.Intruder.Ref)
		effects = append(effects, "delete "+decision.Intruder.Name)
	}
	if decision.Removal != nil {
		s.remove(secretRef, ledgerRef)
	}
	if claim := decision.Claim; claim != nil {
		s.put(claim.Edit.Applied(*s.objects[claim.Ledger.Ref]))
		effects = append(effects, "claim")
	}
	effects = append(effects, s.writeLedger(decision.Ledger)...)
	if decision.SetRetain != nil {
		effects = append(effects, "set retain")
	}
	notices := decision.Notices
	if write := decision.Secret; write != nil {
		effects = append(effects, s.write("Secret", write.Plan)...)
		notices = append(slices.Clone(notices), write.Notice, write.Replacement)
	}
	for _, change := range decision.Leave {
		if change.Action == owned.Delete {
			s.remove(change.Ref)
			effects = append(effects, "delete "+change.Ref.Name)
		}
		effects = append(effects, s.write(change.Ref.Name, change)...)
	}
	if decision.Action == plan.Publish && decision.Secret != nil {
		s.recordPublication(decision)
	}
	var reasons []string
	for _, notice := range notices {
		if notice.Reason != "" {
			reasons = append(reasons, notice.Reason)
		}
	}
	return describe(decision, effects, reasons)
}

// compute finishes the wanted computations, and forgets all others.
func (s *scene) compute(decision *plan.Decision) {
	results := map[string]any{}
	for _, computation := range decision.Computations {
		result, finished := s.computed[computation.Key]
		if !finished {
			result = computation.Run(s.Context())
		}
		results[computation.Key] = result
	}
	s.computed = results
}

func (s *scene) writeLedger(write *plan.LedgerWrite) []string {
	s.Helper()
	if write == nil {
		return nil
	}
	once := func() []string {
		goal, change, err := write.Plan(s.objects[ledgerRef].Digest())
		if err != nil {
			s.Fatal(err)
		}
		s.memory.Ledger = goal.Content.Data
		return s.write("ledger", change)
	}
	effects := once()
	if write.SealAfterwards {
		once()
	}
	return effects
}

func (s *scene) write(what string, change owned.Plan) []string {
	base := kube.Object{Meta: kube.Meta{Ref: change.Ref}}
	if current := s.objects[change.Ref]; current != nil {
		base = *current
	}
	verb, writes := map[owned.Action]string{owned.Create: "create", owned.Patch: "patch", owned.Replace: "replace"}[change.Action]
	if !writes {
		return nil
	}
	if change.Ref == secretRef && change.Edit.ChangesData() {
		s.progress = plan.Progress{WaitingFor: []string{"Deployment shop/web"}, Known: true}
	}
	base.Type = change.Type
	s.put(change.Edit.Applied(base))
	return []string{verb + " " + what}
}

// recordPublication remembers what the engine's memory and the owner's status would.
func (s *scene) recordPublication(decision *plan.Decision) {
	uid := s.objects[secretRef].UID
	s.memory.SecretUID = uid
	s.memory.LastPublished = &plan.Published{Goal: decision.Secret.Goal, Generation: s.instance.Generation}
	s.past = plan.Past{Secret: uid, Observed: true, KnowsAnswers: true, Revisions: map[string]int64{}}
	for _, state := range decision.Outcome.Values {
		s.past.Published = append(s.past.Published, state.Name)
		s.past.Revisions[state.Name] = state.Revision
	}
	for _, answer := range decision.Outcome.Answers {
		s.past.Answered = append(s.past.Answered, answer.Token)
		if answer.Refusal == "" {
			s.past.Honoured = append(s.past.Honoured, answer.Token)
		}
	}
}

var actionNames = map[plan.Action]string{
	plan.Stop: "Stop", plan.Evict: "Evict", plan.RemovePredecessor: "RemovePredecessor", plan.Preserve: "Preserve", plan.Publish: "Publish",
}

func describe(decision *plan.Decision, effects, reasons []string) string {
	text := actionNames[decision.Action]
	if len(effects) > 0 {
		text += ": " + strings.Join(effects, ", ")
	}
	if len(reasons) > 0 {
		text += " (" + strings.Join(reasons, ", ") + ")"
	}
	if decision.Action == plan.Evict || decision.Action == plan.RemovePredecessor {
		return text
	}
	return text + " => " + statusOf(decision)
}

func statusOf(decision *plan.Decision) string {
	switch outcome := decision.Outcome; {
	case decision.Quiet:
		return "quiet"
	case decision.Err != nil:
		return string(problem.From(decision.Err).Reason)
	case outcome.Problem != nil:
		return string(outcome.Problem.Reason)
	case decision.Secret != nil && decision.Secret.Plan.Shortfall != nil:
		return string(decision.Secret.Plan.Shortfall.Reason)
	case outcome.Caveat != nil:
		return "Ready but " + string(outcome.Caveat.Reason)
	}
	return "Ready"
}

// checkNoValueIsShown looks for the content of every object, and of the next Secret, in all that users will read.
func (s *scene) checkNoValueIsShown(decision *plan.Decision) {
	s.Helper()
	shown := fmt.Sprintf("%v %+v %v", decision.Err, decision.Outcome, decision.Notices)
	var contents []sensitive.Value
	if write := decision.Secret; write != nil {
		shown += fmt.Sprint(write.Notice, write.RepairNotice, write.Replacement, write.Plan.Shortfall, write.Goal.Mark, write.Goal.Content.Annotations)
		contents = slices.AppendSeq(contents, maps.Values(write.Goal.Content.Data))
	}
	for _, object := range s.objects {
		contents = slices.AppendSeq(contents, maps.Values(object.Data))
	}
	for _, reading := range s.readings {
		contents = append(contents, reading.Version.Payload.Bytes)
	}
	// A shorter content could be part of a message by chance.
	const shortest = 8
	for _, content := range contents {
		if content.Len() >= shortest && strings.Contains(shown, string(content.Reveal())) {
			s.Fatalf("a value is shown in: %s", shown)
		}
	}
}

func (s *scene) want(what, got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("%s:\n got: %s\nwant: %s", what, got, want)
	}
}

// expect checks the next Decisions, and applies each.
func (s *scene) expect(descriptions ...string) {
	s.Helper()
	for i, want := range descriptions {
		s.want(fmt.Sprint("decision ", i+1), s.step(), want)
	}
}
