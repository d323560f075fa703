package room_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/room"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/pkg/valkeyconn"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/crowd"
)

var _ = Describe("while the store is away", func() {
	storeUp := func(up bool, sites ...*site) {
		GinkgoHelper()
		for _, s := range sites {
			Eventually(s.stats).Should(HaveField("StoreUp", up))
		}
	}
	entering := func(s *site, target string, visitors int) (admitted int) {
		for range visitors {
			if rig.Must(s.stranger().Get(target)).Code == 200 {
				admitted++
			}
		}
		return admitted
	}

	It("each replica admits its share of what was left, and the store then gives no fresh burst", func() {
		set := setOf(rules.Room{Admit: hourly(12), PerKey: bySeller(hourly(6))})
		openSite(set, room.Options{})
		s := openSite(set, room.Options{})
		inside, _ := s.admitted("/a")
		s.admitted("/a")
		store.Kill()
		Expect(entering(s, "/b", 20)).To(Equal(3))
		Expect(entering(s, "/c", 20)).To(Equal(2))
		Expect(s.stranger().Get("/d")).To(And(be(room.Paused), HaveField("Code", 429)))
		Expect(inside.Get("/a")).To(getIn)
		store.Restart()
		storeUp(true, s)
		s.queued("/d")
		Expect(inside.Get("/a")).To(getIn)
	})

	It("a replica that starts meanwhile takes a tenth of the rate, until it has counted the others", func() {
		store.Kill()
		conn := rig.Must(valkeyconn.Open(store.URL()))
		DeferCleanup(conn.Close)
		s := openSiteOn(conn, setOf(rules.Room{Admit: hourly(3000), PerKey: bySeller(hourly(30))}), room.Options{StoreTimeout: time.Second})
		Expect(entering(s, "/a", 40)).To(Equal(3))
		store.Restart()
		storeUp(true, s)
		store.Kill()
		storeUp(false, s)
		Expect(entering(s, "/b", 40)).To(Equal(30))
	})

	It("waiters go first, and a ticket still works once", func() {
		s := openSite(setOf(rules.Room{Admit: hourly(1)}), room.Options{})
		s.admitted("/")
		first, status := s.queued("/")
		for range 500 {
			s.queued("/")
		}
		s.edit(func(r *rules.Room) { r.Admit = secondly(2) })
		Eventually(first.Get).WithArguments(status.StatusURL).Should(be(room.Turn))
		store.Kill()
		storeUp(false, s)
		Eventually(func() (crowd.Reply, error) {
			Expect(s.stranger().Get("/")).To(be(room.Paused))
			return first.Get("/")
		}).Should(getIn)
		Expect(s.stranger().Send("POST", status.EnterURL, nil, room.TicketHeader+": "+status.Ticket)).To(be(room.Expired))
	})

	It("places outlive an empty restart, and a replica that starts after it", func() {
		set := setOf(rules.Room{Admit: hourly(100), PerKey: bySeller(hourly(1))})
		s := openSite(set, room.Options{})
		inside, _ := s.admitted("/a")
		s.queued("/a")
		second, _ := s.queued("/a")
		store.Kill()
		storeUp(false, s)
		Expect(second.Get("/a")).To(standAt(2))
		store.Restart()
		storeUp(true, s)
		late := openSite(set, room.Options{})
		inside.Site, second.Site = late.url, late.url
		Expect(inside.Get("/a")).To(getIn)
		Expect(second.Get("/a")).To(standAt(2))
		Expect(late.stranger().Get("/a")).To(HaveField("Position", BeNumerically(">", 2)))
	})

	DescribeTable("a stalled store is given up on, and onStoreFailure decides", func(mode rules.StoreFailure, want int) {
		s := openSite(setOf(rules.Room{Admit: hourly(3), OnStoreFailure: mode}), room.Options{StoreTimeout: 500 * time.Millisecond})
		storeUp(true, s)
		store.Stall()
		Expect(entering(s, "/", 10)).To(Equal(want))
		store.Resume()
		storeUp(true, s)
	}, Entry(nil, rules.FailLocal, 3), Entry(nil, rules.FailAllow, 10), Entry(nil, rules.FailDeny, 0))
})
