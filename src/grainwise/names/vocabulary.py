"""The words that we know in names: data, not rules. Each is singular and in lower case."""

from __future__ import annotations


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ABBREVIATIONS = dict(
    pair.split("=")
    for pair in """
    abbr=abbreviation acc=account acct=account addr=address amt=amount avail=available avg=average bal=balance
    cat=category ccy=currency cd=code cnt=count curr=currency cust=customer dept=department desc=description
    descr=description disc=discount dt=date dte=date emp=employee ext=extended flg=flag grp=group hdr=header dtl=detail
    ln=line loc=location mfg=manufacturing mgr=manager mkt=market nbr=number nm=name nr=number num=number
    ord=order org=organization pct=percent perc=percent pmt=payment prc=price prod=product promo=promotion pwd=password
    passwd=password qty=quantity qtr=quarter seq=sequence supp=supplier tel=phone tot=total ts=timestamp
    txn=transaction val=value vend=vendor whs=warehouse wh=warehouse yr=year dob=birthday sk=key
    eml=email ky=key unt=unit unts=units dys=days zp=zip cus=customer itm=item lin=line mas=master mst=master
    shp=ship sls=sales trm=term hrs=hours mins=minutes secs=seconds
    """.split()
)
AMBIGUOUS = _set("acc cat curr disc ext loc prod supp val vend wh ln mas trm")
"""They help to match names, but stand for other words too often to be spelt out in a name that people read."""
LAST_LETTERS = {"qt": "qty", "am": "amt", "pr": "prc"} | {end: end for end in "qty amt prc dt no cd nm".split()}
"""How a name of six letters ends, and what that is short for."""
ACRONYMS = _set("url sku vat ytd mtd qtd usd eur gbp ip api iban isbn upc ean gmt utc mrr arr us uk eu ssn uuid")

MARKERS = _set("id key code number no ref sk fk pk uuid guid identifier nummer")
"""They say that a column names something."""
TABLE_NOISE = _set("dim dimension fact fct tbl table tb t d f stg raw src header master lookup lkp ref vw v")

PEOPLE = _set("employee staff user person people agent worker member personnel rep representative salesperson")
PERSON_ROLES = _set(
    "manager rep representative report supervisor boss owner assignee approver author agent cashier by "
    "salesperson salesman head mentor reviewer creator sender recipient"
)
SUPERIORS = _set("manager report supervisor boss mentor")
MANAGED = _set(
    "store shop branch office site plant warehouse center department division team region territory project product "
    "item brand campaign contract order customer client fund property"
)
"""Things whose manager is a person. A store's `manager_id` refers to staff, and not to another store."""
RELATIVES = _set("parent previous prev next predecessor successor referrer referred reply replace merged root")
CALENDARS = _set("date calendar day")

QUANTITIES = _set("quantity unit piece menge anzahl cantidad quantite")
FLOWS = _set(
    "amount total subtotal revenue sale sold paid payment fee freight shipping tax discount profit loss spend spent "
    "income expense refund charge bonus commission tip click impression view visit session order count budget quota "
    "target received rejected shipped produced consumed debit credit net gross extended turnover signup "
    "conversion call request download copay deductible postage pay actual contribution betrag umsatz "
    "versandkosten premium surcharge fare rent donation attendance"
)
LEVELS = _set(
    "balance stock inventory hand headcount population outstanding backlog mrr arr ytd mtd qtd cumulative bestand"
)
HELD = _set("storage stored disk size")
"""With one row for each thing and day, these are levels too."""
LASTING = _set("active open pending current follower subscription license licence")
SNAPSHOTS = _set("snapshot stock inventory balance position holding headcount")
PER_PERIOD = _set(
    "sale order invoice booking purchase receipt transaction shipment payment payout refund return revenue turnover "
    "taking income expense spend spending payroll commission donation actual usage visit umsatz"
)
"""A dated file of this name holds what happened in its period."""
STILL_OPEN = _set("open pending unpaid overdue due aged aging deferred accrued recurring annual lifetime rolling")
FILE_NOISE = _set("report export extract data summary total detail daily weekly monthly quarterly")
PRICES = _set("price preis precio prix")
RATES = PRICES | _set(
    "rate percent percentage ratio average mean median per score rating age temperature humidity pressure speed "
    "index factor probability share min max minimum maximum threshold reorder safety lead latency star "
    "grade offset estimate ctr cpc cpm cpa roi roas arpu aov nps csat unique distinct"
)
SIZES = _set("cost weight length width height depth size volume area duration salary wage day base availability")
EXTENTS = _set("cost volume distance salary wage")
"""Sizes that add up over events."""
AMOUNTS = FLOWS | LEVELS | QUANTITIES | RATES | SIZES | _set("hour minute second millisecond byte value limit distance")
PERIODS = _set("year quarter month week weekday dow jahr")
LABELS = PERIODS | _set(
    "status type kind class category level priority rank tier flag version revision sequence position line zip "
    "postal postcode phone fax extension frequency bin floor gender sex sku ean upc isbn"
)
"""Numbers that name or order things."""

ORDERINGS = _set("sort rank position row")

DURATIONS = _set("hour minute second millisecond")
LONG_UNITS = _set("days weeks months years")
SPENT = _set("worked spent used billed billable logged supply taken total")
ELAPSED = _set("to since until from between in remaining left open term tenure")
"""Time that is spent adds up. Time that has gone by for one thing does not."""
PREPOSITIONS = _set("of in to per for by at on as from since until after before with without incl excl")
COUNTS = _set("count order visit session call view request click impression download signup conversion")
TOTALS = _set("amount total subtotal quantity count sum")
READINGS = _set("degree coordinate odd axis")
"""Plurals that count nothing."""
OBSERVATIONS = _set("reading measurement observation sensor lab result metric quote")
STOCKS = _set("stock inventory hand headcount population")
PAYMENTS = _set("amount revenue sale paid payment fee tax discount cost charge refund profit expense spend salary wage")
CURRENCY_CODES = _set(
    "usd eur gbp chf jpy cny cad aud nzd sek nok dkk pln czk huf inr brl mxn zar sgd hkd krw aed sar ils thb idr myr"
)
UNITS = _set("kg g mg t lb lbs oz l ml gal m cm mm km ft m2 m3 ea each pc pcs piece box case pack pallet h hr kwh mwh")
ACTUALS = _set("actual actuals act ist")
PLANS = _set("plan planned budget bud forecast fcst target")
"""These four are values in a column, not names."""
ORIGINS = _set("signup registration registered join joined birth birthday acquisition acquired hire hired first")
LOADS = _set("load insert inserted import imported extract extracted ingest ingestion sync batch changed refreshed dw")
BOOKED = _set("amount debit credit paid betrag")
HOLDERS = _set("account wallet card iban konto")
LINES = _set("line item lineitem")
INSTANTS = _set("date timestamp epoch at")
RELATIVE_TIMES = _set("last this prior previous next per current")
MOVEMENTS = _set(
    "movement move change transaction adjustment transfer delta sold sale received shipped issued inflow outflow "
    "deposit withdrawal revenue ledger entry"
)
HAPPENINGS = _set("date datum time timestamp created at on issued placed opened occurred")
DELETIONS = _set("deleted discarded")
VALIDITY = _set("valid effective eff rec record row scd")
ENDS = _set("to end until thru expiry expiration")
BEGINNINGS = _set("start started begin from hire hired opened")
DEPARTURES = _set("ended closed cancelled canceled churned termination terminated")
HISTORIES = _set("history version")
SHARES = _set("discount tax commission margin vat rabatt")
DISCOUNTS = _set("discount rebate rabatt")
LOSSES = _set("returned rejected cancelled canceled min max")
WHOLES = _set("total extended subtotal sum line gesamt")
PER_UNIT = _set("unit standard supply wholesale list")
LISTED = _set("list retail catalog standard original recommended")
CURRENCIES = _set("usd eur gbp chf base reporting")
CONVERSIONS = PRICES | _set("fx forex exchange conversion currency unit per")
"""Times such a column, an amount is in another currency, or a quantity in another unit."""
COORDINATES = _set("latitude longitude lat lon lng")
SCALES = _set("rating score star grade csat")
MONEY = _set("amount total revenue sale paid spend betrag umsatz")
PLACES = _set("address city state province county district country nation region location")
VAGUE = _set("amount total value count number rate cost price length size subtotal sub")

LATER_ROLES = _set("ship shipped delivery end to closed close due return returned returning original modified updated")
"""Of two links to one table, the other one is meant by default."""
QUALIFIERS = RELATIVES | _set("from to")

NAMES = _set("name title label")
GENERIC = NAMES | MARKERS | _set(
    "type kind status state date time description class group size value level flag active start end created at on "
    "full method rating style extension username birth url mode source reason create "
    "is first last address city region country postal zip phone fax email contact company category note comment"
)  # fmt: skip
"""They say little without the name of their table."""
PROSE = _set("comment note remark body photo picture image html")
BOOKKEEPING = _set("modified update updated rowguid etl loaded ingested synced fivetran airbyte dbt rowversion")
SECRETS = _set("password passcode secret token credential hash salt ssn iban cvv cvc pin passport apikey otp")
KEYS_TO = _set("api private secret encryption signing")
FORMS_OF_SECRETS = _set("hash hashed digest encrypted enc value number no code")
CONTACT = _set("email mail phone telephone mobile fax street address birth birthday ip login username extension")
BUYING = _set("purchase purchasing procurement vendor receipt supply expense po")
NUMBERED = _set("order invoice receipt booking transaction po shipment document auftrag rechnung beleg bestell")
"""A column of this name holds that thing's number. One called Sale or Bill holds an amount."""
DOCUMENTS = NUMBERED | _set("bill purchase claim sale basket")
HEADINGS = _set("shipping freight postage delivery handling grand versand versandkosten")
"""They are charged for a whole document, not for one of its lines."""
PARTIES = _set("customer client patient doctor student supplier vendor")
STANDING = _set("limit budget quota target population capacity employee")
"""What a thing has, however many rows tell of it."""
SELLING = _set("sale order invoice ticket booking checkout cart basket")
DEALS = DOCUMENTS | SELLING | _set("opportunity deal contract quote payment")

LIKELY_TYPES = {
    "timestamp": _set("at timestamp datetime"),
    "date": _set("date"),
    "int": _set("year"),
    "decimal": _set("amount amt price totalprice extendedprice cost total subtotal revenue profit discount tax")
    | _set("balance quantity qty"),
}
"""By the last word of a name, for a column whose type nothing states."""
DATE_PARTS = _set(
    "year quarter month week weekday day date fiscal period season semester half holiday weekend "
    "yr fy qtr mth mon wk dow dom doy moy qoy woy"
)
ABOUT_DATE_PARTS = MARKERS | _set(
    "calendar iso of in is name label short long full abbreviation sequence seq start end first last flag english"
)
"""They may stand beside those in the name of a calendar's column: ``month_name``, ``first_day_of_week``."""

WORDS = (
    (MARKERS | PEOPLE | PERSON_ROLES | RELATIVES | AMOUNTS | LABELS | GENERIC | PROSE | SECRETS | CONTACT | SELLING)
    | frozenset(ABBREVIATIONS.values())
    | _set(
        """
        account actual available bank batch bill billing branch brand business buyer campaign carrier channel
        claim client close closing color commit component contract cost county course currency current
        customer delivery department detail device district document due entity entry event finish from full home
        hire history invoice item job language list location manufacturer market material measure media
        method mode model modified nation office open opening original part partner patient period plan plant policy
        product project purchase reason receipt required retail return route segment seller service shift ship
        shipment site source standard store student supplier supply support target team term territory to update
        vehicle vendor warehouse wholesale zone
        """
    )
)
"""For taking ``shipdate`` apart, and for spelling out ``CSTMR``."""
ENDINGS = _set("per age ship pin tip at on is by to wh")
"""Words that also end others: a membership is no member's ship."""
UNSPLIT = _set(
    "paid unpaid prepaid valid invalid void grid fluid liquid solid acid hybrid android covid squid rapid humid "
    "turkey monkey hockey whiskey jockey donkey barcode postcode unicode encode decode casino piano volcano platinum "
    "timestamp percentage username subtotal inventory overdue"
)
"""They only look like two words."""
